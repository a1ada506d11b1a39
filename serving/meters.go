package serving

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-ml/tenon/metrics"
	"github.com/tenon-ml/tenon/status"
)

// meters are TensorFlow Serving's metrics, with its names, labels and buckets.
type meters struct {
	requests, exampleTotal                   *metrics.Metric[metrics.Counter]
	requestLatency, runtimeLatency, examples *metrics.Metric[metrics.Sampler]
}

// sharedMeters registers them once for all servers.
var sharedMeters = sync.OnceValue(func() *meters {
	const prefix = "/tensorflow/serving/"
	microseconds := metrics.Exponential(10, 1.8, 33)
	return &meters{
		requests: metrics.NewCounter(prefix+"request_count", "Requests that have been answered.", "model_name",
			"status"),
		requestLatency: metrics.NewSampler(prefix+"request_latency", "Microseconds that a successful request took.",
			microseconds, "model_name", "API", "entrypoint"),
		runtimeLatency: metrics.NewSampler(prefix+"runtime_latency",
			"Microseconds that a request spent in the model or waiting for it.", microseconds, "model_name", "API",
			"runtime"),
		examples: metrics.NewSampler(prefix+"request_example_counts", "Examples in a request.",
			metrics.Exponential(1, 2, 15), "model"),
		exampleTotal: metrics.NewCounter(prefix+"request_example_count_total", "Examples in all requests.", "model"),
	}
})

// cells keeps what each kind of successful request to a model updates, to save looking it up.
type cells [byGRPC + 1][multiInference + 1]atomic.Pointer[success]

type success struct {
	count            *metrics.Counter
	request, runtime *metrics.Sampler
}

func (m *meters) record(c *call, err error) {
	switch {
	case !c.api.runsModel():
		return
	case c.model == nil: // Clients could otherwise make cells without end.
		m.requests.Cell("", status.CodeOf(err).String()).Add(1)
		return
	case err != nil:
		m.requests.Cell(c.model.name, status.CodeOf(err).String()).Add(1)
		return
	}
	slot := &c.model.cells[c.entry][c.api]
	cells := slot.Load()
	if cells == nil {
		name, api := c.model.name, c.api.String()
		if c.entry == byREST {
			api = strings.ToLower(api)
		}
		cells = &success{
			m.requests.Cell(name, status.OK.String()), m.requestLatency.Cell(name, api, c.entry.String()),
			m.runtimeLatency.Cell(name, c.api.String(), "TF1"),
		}
		slot.Store(cells)
	}
	cells.count.Add(1)
	cells.request.Add(float64(time.Since(c.start)) / float64(time.Microsecond))
	cells.runtime.Add(float64(c.running) / float64(time.Microsecond))
}

func (m *meters) countExamples(c *call, count int) {
	m.examples.Cell(c.model.name).Add(float64(count))
	m.exampleTotal.Cell(c.model.name).Add(int64(count))
}
