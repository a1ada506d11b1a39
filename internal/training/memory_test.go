package training

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/nn"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The first leaves what pools and cleanups hold.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryStaysFlat(t *testing.T) {
	// The allowance is less than one word for each step.
	const warmUp, steps, allowance = 200, 10_000, 64 << 10
	for _, way := range []string{"eager", "traced"} {
		t.Run(way, func(t *testing.T) {
			s := eager.NewScope(t.Context())
			w := nn.NewWeights(s, 1)
			model := mlp(w, []int{4, 6, 8, 8})
			body := model.step(s, w)
			step := eager.Trace(body).Call
			if way == "eager" {
				step = func(s *eager.Scope, in ...eager.Operand) ([]*eager.Handle, error) {
					return body(s, []*eager.Handle{s.Handle(in[0]), s.Handle(in[1])}), nil
				}
			}
			random := rand.New(rand.NewPCG(1, 2))
			liveAfter := func(steps int) int64 {
				for range steps {
					train(t, s, step, model.batch(s, random))
				}
				return liveBytes()
			}
			if before, after := liveAfter(warmUp), liveAfter(steps); after-before > allowance {
				t.Errorf("the heap grew from %d to %d bytes in %d steps", before, after, steps)
			}
			runtime.KeepAlive(step)
			runtime.KeepAlive(s)
		})
	}
}
