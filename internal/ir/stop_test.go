package ir_test

import (
	"context"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestAnImportStopsAtTheNextNode(t *testing.T) {
	const length = 100
	b := graphtest.New()
	y := call(b, b.Function(oneFloat, func(f *builder, x []ref) []ref {
		for range length {
			x[0] = f.Op("Neg", x[0])
		}
		return x
	}), b.Input("x", dense.Float32))
	request := ir.Request{Feeds: []string{"x"}, Fetches: []string{y.Name}}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var source *ir.Source
	registry, built := new(ops.Registry), 0
	registry.AddLate("Neg", func(*ops.Node) ops.Kernel {
		if built++; built == 10 {
			cancel()
			_, err := source.Import(ctx, request) // It doesn't wait for the one that is under way.
			statustest.Want(t, err, status.Cancelled)
		}
		return ops.Kernel{Run: func(*ops.Call) error { return nil }}
	})
	source, err := ir.NewSource(b.Graph, nil, registry)
	statustest.Want(t, err, status.OK)
	_, err = source.Import(ctx, request)
	if statustest.Want(t, err, status.Cancelled, "stopped"); built != 10 {
		t.Errorf("%d nodes were built, and the import was stopped at the tenth", built)
	}
	if g, err := source.Import(t.Context(), request); err != nil || len(g.Nodes) != length {
		t.Errorf("the next import gave %v, %v", g, err)
	}
}
