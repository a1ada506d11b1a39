package plan

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

func TestOneHugeCallDoesNotKeepItsMemoryForEver(t *testing.T) {
	const huge = 8 << 20
	for name, c := range map[string]struct {
		wide       func(b *bench, x ref) ref
		large, few *dense.Tensor
	}{
		"arena":   {func(b *bench, x ref) ref { return b.Op("Neg", x) }, dense.Vector(make([]int32, huge)...), dense.Vector[int32](1)},
		"buffers": {func(b *bench, x ref) ref { return b.Op("Fill", x, 1) }, dense.Vector[int32](huge), dense.Vector[int32](1)},
	} {
		b := newBench(t)
		x := b.Input("x", dense.Int32)
		f := b.compile([]ref{x}, b.Op("Sum", c.wide(b, x), 0))
		held := func() (bytes int) {
			for _, w := range f.workspaces.idle {
				bytes += len(w.arena)
				for _, home := range w.homes {
					bytes += home.Size()
				}
			}
			return bytes
		}
		b.run(f, c.large)
		if b.run(f, c.few); held() < huge {
			t.Errorf("%s: only %d bytes are left for the next large call", name, held())
		}
		for range 1000 {
			b.run(f, c.few)
		}
		if held() >= huge {
			t.Errorf("%s: %d bytes are still held", name, held())
		}
	}
}
