package embedded

import (
	"runtime"
	"strconv"
	"testing"

	"yarndeck/backend/federation"
)

func eachSize(b *testing.B, bench func(b *testing.B, scenario func() *Scenario)) {
	b.Run("builtin", func(b *testing.B) { bench(b, Builtin) })
	for _, size := range []string{"50,10000,1000,5000", "50,100000,10000,50000", "1,100000,10000,50000"} {
		b.Run(size, func(b *testing.B) { bench(b, func() *Scenario { return must(Generate(size)) }) })
	}
}

// BenchmarkOpen includes reading or generating the scenario, in a state folder that has been used before.
func BenchmarkOpen(b *testing.B) {
	eachSize(b, func(b *testing.B, scenario func() *Scenario) {
		w := newWorld(b, scenario())
		f := w.open()
		for b.Loop() {
			w.scenario = scenario()
			f = w.open()
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "MB-live")
		runtime.KeepAlive(f)
	})
}

func BenchmarkStep(b *testing.B) {
	eachSize(b, func(b *testing.B, scenario func() *Scenario) {
		w := newWorld(b, scenario())
		f := w.open()
		w.run(f, longestTask)
		for b.Loop() {
			w.run(f, 1)
		}
	})
}

// BenchmarkKills kills every application and reads it back, as a change does. The time for each should not grow.
func BenchmarkKills(b *testing.B) {
	for _, count := range []int{1000, 5000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			for b.Loop() {
				w := newWorld(b, must(Generate("1,1000,100,"+strconv.Itoa(count))))
				only := w.open().members[0]
				for _, a := range must(only.Apps(b.Context(), federation.UnfinishedApps)) {
					w.ok(only.KillApp(b.Context(), a.Id))
					must(only.App(b.Context(), a.Id))
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/kill")
		})
	}
}
