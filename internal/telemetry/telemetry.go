// Package telemetry has the runtime's own metrics. They are registered when the first is used, and
// docs/monitoring.md lists them.
package telemetry

import (
	"sync"
	"time"

	"github.com/tenon-ml/tenon/metrics"
	"github.com/tenon-ml/tenon/status"
)

type instruments struct {
	loads, runs, compilations *metrics.Metric[metrics.Counter]
	loading, compiling        *metrics.Metric[metrics.Sampler]
}

var own = sync.OnceValue(func() *instruments {
	seconds := metrics.Exponential(0.0001, 4, 12)
	return &instruments{
		loads:        metrics.NewCounter("/tenon/model/loads", "Loads of a model, by their outcome.", "code"),
		runs:         metrics.NewCounter("/tenon/model/runs", "Runs of a model's signature, by their outcome.", "code"),
		compilations: metrics.NewCounter("/tenon/compilations", "Plans compiled for a new set of shapes or weights."),
		loading:      metrics.NewSampler("/tenon/model/load_seconds", "The time that a successful load took.", seconds),
		compiling:    metrics.NewSampler("/tenon/compilation_seconds", "The time that a plan took to compile.", seconds),
	}
})

// Loaded counts a load that has just ended.
func Loaded(start time.Time, err error) {
	if own().loads.Cell(status.CodeOf(err).String()).Add(1); err == nil {
		own().loading.Cell().Add(time.Since(start).Seconds())
	}
}

// Compiled counts a plan that has just been made.
func Compiled(start time.Time) {
	own().compilations.Cell().Add(1)
	own().compiling.Cell().Add(time.Since(start).Seconds())
}

// Runs returns the counter of the runs with an outcome. Finding it takes a lock, so keep that of nil.
func Runs(outcome error) *metrics.Counter { return own().runs.Cell(status.CodeOf(outcome).String()) }
