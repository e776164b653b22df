package ui_test

import (
	"context"
	"testing"
	"time"

	"yarndeck/backend/api"
	"yarndeck/ui"
)

// BenchmarkKeyToFrame times one key through Update and View, on a 160x50 terminal.
func BenchmarkKeyToFrame(b *testing.B) {
	for _, cluster := range []struct{ name, size string }{{"100-nodes", "2,100,60,100"}, {"100000-nodes", "50,100000,10000,50000"}} {
		b.Run(cluster.name, func(b *testing.B) {
			client := connect(b, api.Target{DemoSize: cluster.size})
			for _, screen := range []struct{ name, key, loaded string }{
				{"overview", "1", "▾ root"}, {"queues", "2", "▾ root"}, {"labels", "3", "(none)"}, {"nodes", "4", "RUNNING"}, {"apps", "5", "application_"},
			} {
				b.Run(screen.name, func(b *testing.B) { benchmarkCursor(b, client, screen.key, screen.loaded) })
			}
		})
	}
}

func benchmarkCursor(b *testing.B, client api.DeckClient, screen, loaded string) {
	ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
	defer cancel()
	dashboard := ui.NewHeadless(ctx, client, ui.Options{}, 160, 50)
	dashboard.Press(screen)
	if err := dashboard.Await(loaded); err != nil {
		b.Fatal(err)
	}
	dashboard.Press("tab")
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		dashboard.Press([]string{"j", "k"}[i/20%2])
	}
}
