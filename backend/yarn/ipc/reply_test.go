package ipc

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// replyWith is the packet that answers call 0.
func replyWith(response message) []byte { return appendFrame(nil, message{}.varint(1, 0), response) }

func takeFrom[T any](source io.Reader, limit uint32, take func(*reply) (T, error)) (none T, err error) {
	r, err := openReply(source, limit, 0)
	if err != nil {
		return none, err
	}
	return take(r)
}

func rowText(row message) (string, error) { return string(row), nil }

func TestAListIsTheSameHoweverItArrives(t *testing.T) {
	want := []string{"first", "", strings.Repeat("fits ", 13000), strings.Repeat("longer than the buffer ", 9000), "last"}
	var response message
	for _, row := range want {
		response = response.text(1, row)
	}
	for name, pace := range map[string]func(io.Reader) io.Reader{"by the byte": iotest.OneByteReader, "by halves": iotest.HalfReader} {
		stream := bytes.NewReader(append(replyWith(response), "the next reply"...))
		got, err := takeFrom(pace(stream), MaxFrameBytes, listOf(rowText))
		if err != nil || !slices.Equal(got, want) || stream.Len() != len("the next reply") {
			t.Errorf("%s: got %d rows and %v, and %d bytes were left", name, len(got), err, stream.Len())
		}
	}
}

func TestAListThatStopsAnywhereGivesNoRows(t *testing.T) {
	packet, stopped := replyWith(recordedList(t, "getClusterNodes")), errors.New("stopped")
	for length := range packet {
		for _, ending := range []error{io.EOF, stopped} {
			source := io.MultiReader(bytes.NewReader(packet[:length]), iotest.ErrReader(ending))
			rows, err := takeFrom(source, MaxFrameBytes, listOf(rowText))
			if rows != nil || !errors.Is(err, ending) && !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("after %d bytes and %v: got %d rows, %v", length, ending, len(rows), err)
			}
		}
	}
}

func TestAListOfAnotherShapeIsRefused(t *testing.T) {
	row := message{}.text(1, "row")
	for name, packet := range map[string][]byte{
		"another field":           replyWith(row.varint(2, 7)),
		"a row past the end":      replyWith(row[:len(row)-1]),
		"more after the response": appendFrame(nil, message{}.varint(1, 0), row, row),
		"another call's":          appendFrame(nil, message{}.varint(1, 1), row),
	} {
		if rows, err := takeFrom(bytes.NewReader(packet), MaxFrameBytes, listOf(rowText)); rows != nil || !errors.Is(err, errMalformed) {
			t.Errorf("%s: got %q, %v", name, rows, err)
		}
	}
}
