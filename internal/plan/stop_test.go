package plan

import (
	"context"
	"testing"

	"github.com/tenon-ml/tenon/internal/compile"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// fusible returns a function of three ops that the passes make one of.
func fusible(b *bench) *Function {
	x := b.Input("x", dense.Float32)
	return b.compile([]ref{x}, b.Op("Neg", b.Op("Square", b.Op("Abs", x))))
}

func TestAStoppedCompilationRunsNoMorePasses(t *testing.T) {
	f, done := fusible(newBench(t)), make(chan struct{})
	options := compile.Options{Env: &f.config.Env, Team: pool.NewTeam(1)}
	options.Team.Begin(done)
	defer options.Team.End()
	inputs := []ops.Info{{DType: dense.Float32, Shape: dense.Shape{4096}}}
	whole := len(compile.Specialize(f.graph, inputs, options).Nodes)
	close(done)
	if stopped := len(compile.Specialize(f.graph, inputs, options).Nodes); whole != 1 || stopped == 1 {
		t.Errorf("got %d nodes, and %d once stopped", whole, stopped)
	}
}

func TestARunStopsWaitingForAnothersCompilation(t *testing.T) {
	b := newBench(t)
	f, x := fusible(b), dense.Vector[float32](-3)
	ctx, cancel := context.WithCancel(t.Context())
	f.compiling <- struct{}{}
	go cancel()
	statustest.Want(t, f.Run(ctx, []*dense.Tensor{x}, make([]*dense.Tensor, 1)), status.Cancelled)
	<-f.compiling
	opstest.Equal(t, b.run(f, x)[0], dense.Vector[float32](-9))
}
