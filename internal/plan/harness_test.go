package plan

import (
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
)

type (
	builder = graphtest.Builder
	ref     = graphtest.Ref
)

// bench compiles parts of one graph, which share their resources.
type bench struct {
	*builder
	t      *testing.T
	config Config
}

func newBench(t *testing.T) *bench {
	return &bench{builder: graphtest.New(), t: t, config: Config{Env: ops.Env{Resources: new(resource.Manager)}}}
}

func (b *bench) compile(feeds []ref, fetches ...ref) *Function {
	b.t.Helper()
	source, err := ir.NewSource(b.Graph, nil, kernels.Registry())
	if err != nil {
		b.t.Fatal(err)
	}
	source.Off = b.config.Off
	var request ir.Request
	for _, feed := range feeds {
		request.Feeds = append(request.Feeds, feed.Name)
	}
	for _, fetch := range fetches {
		if fetch.Name == "" {
			request.Targets = append(request.Targets, fetch.Node)
		} else {
			request.Fetches = append(request.Fetches, fetch.Name)
		}
	}
	g, err := source.Import(b.t.Context(), request)
	if err == nil {
		err = g.Fault()
	}
	if err != nil {
		b.t.Fatal(err)
	}
	f, err := NewFunction(b.t.Context(), g, b.config)
	if err != nil {
		b.t.Fatal(err)
	}
	return f
}

func (b *bench) try(f *Function, inputs ...*dense.Tensor) ([]*dense.Tensor, error) {
	results := make([]*dense.Tensor, len(f.graph.Outputs))
	return results, f.Run(b.t.Context(), inputs, results)
}

func (b *bench) run(f *Function, inputs ...*dense.Tensor) []*dense.Tensor {
	b.t.Helper()
	results, err := b.try(f, inputs...)
	if err != nil {
		b.t.Fatal(err)
	}
	return results
}

func normal(rng *rand.Rand, sizes ...int) *dense.Tensor {
	values := make([]float32, dense.Shape(sizes).Len())
	for i := range values {
		values[i] = float32(rng.NormFloat64())
	}
	return dense.Of(values, sizes...)
}
