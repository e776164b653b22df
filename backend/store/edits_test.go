package store

import (
	"errors"
	"os"
	"slices"
	"sync"
	"testing"
)

func TestEditsAreKeptApartAndARefusalStoresNothing(t *testing.T) {
	dir := t.TempDir()
	east := At(dir).Edits("one", "east")
	if record, err := east.Load(0); err != nil || record.Revision != 0 {
		t.Fatalf("before any edit: %v, %v", record, err)
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("reading created %v", files)
	}
	if _, err := east.Replace(func(Record) ([]byte, error) { return []byte("kept"), nil }); err != nil {
		t.Fatal(err)
	}
	refusal := errors.New("no")
	if _, err := east.Replace(func(Record) ([]byte, error) { return []byte("lost"), refusal }); !errors.Is(err, refusal) {
		t.Errorf("got %v, want the refusal", err)
	}
	if record, err := east.Load(0); err != nil || record.Revision != 1 || string(record.Data) != "kept" {
		t.Errorf("got %v, %v", record, err)
	}
	if record, _ := east.Load(1); record.Revision != 1 || record.Data != nil {
		t.Errorf("a revision that the caller has was read again: %v", record)
	}
	for _, other := range []*Edits{At(dir).Edits("one", "west"), At(dir).Edits("two", "east")} {
		if record, err := other.Load(0); err != nil || record.Revision != 0 {
			t.Errorf("%s: got %v, %v", other.key, record, err)
		}
	}
}

func TestEachEditSeesTheOneBefore(t *testing.T) {
	const writers = 4
	dir := t.TempDir()
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			_, err := At(dir).Edits("one", "east").Replace(func(present Record) ([]byte, error) { return append(present.Data, 'x'), nil })
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if record, err := At(dir).Edits("one", "east").Load(0); err != nil || len(record.Data) != writers {
		t.Errorf("got %v, %v", record, err)
	}
}

func TestAdditionsFollowTheRecordUntilItIsReplaced(t *testing.T) {
	east := At(t.TempDir()).Edits("one", "east")
	var seen []string
	write := func(data string) func(Record) ([]byte, error) {
		return func(present Record) ([]byte, error) {
			seen = append(seen, string(present.Data))
			return []byte(data), nil
		}
	}
	_, first := east.Replace(write("a"))
	_, upToDate := east.Add(1, write("b"))
	revision, behind := east.Add(1, write("c"))
	added, loading := east.Load(0)
	_, second := east.Replace(write("d"))
	replaced, reloading := east.Load(0)
	if err := errors.Join(first, upToDate, behind, loading, second, reloading); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(seen, []string{"", "", "ab", "abc"}) || revision != 3 || added.Additions != 2 || string(replaced.Data) != "d" {
		t.Errorf("the edits saw %q; revision %d; %v, and then %v", seen, revision, added, replaced)
	}
}
