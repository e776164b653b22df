package federation

import (
	"strings"
	"sync/atomic"
	"testing"
)

func TestACrewsPanicReachesItsWaiterAfterTheOtherWork(t *testing.T) {
	var finished atomic.Int32
	err := Contain(func() error {
		FanOut([]int{1, 0, 2}, func(n int) int32 { return finished.Add(int32(2 / n)) })
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "crew_test.go:12: runtime error: integer divide by zero") || finished.Load() != 3 {
		t.Errorf("got %v, with the others' sum at %d", err, finished.Load())
	}
}
