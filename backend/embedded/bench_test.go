package embedded

import (
	"runtime"
	"testing"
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
