package grad_test

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/op"
)

func TestGeluHasTwoDerivatives(t *testing.T) {
	var xs, first, second []float32
	for x := -8.0; x < 8; x += 1.0 / 512 { // There are enough for the compiler to fuse the ops.
		density := math.Exp(-x*x/2) / math.Sqrt(2*math.Pi)
		xs = append(xs, float32(x))
		first = append(first, float32(math.Erfc(-x/math.Sqrt2)/2+x*density))
		second = append(second, float32((2-x*x)*density))
	}
	derivative := func(f eager.Body) eager.Body {
		return func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			s, tape := grad.Record(s)
			tape.Watch(in[0])
			slopes, err := tape.Gradient(f(s, in)[0], in[0])
			if err != nil {
				return []*eager.Handle{eager.Poison(err)}
			}
			return slopes
		}
	}
	eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
		f := func(s *eager.Scope, in []*eager.Handle) []*eager.Handle { return []*eager.Handle{op.Gelu(s, in[0])} }
		for _, want := range [][]float32{first, second} {
			f = derivative(f)
			got, err := way(f)(eager.NewScope(t.Context()), xs)
			if err != nil {
				t.Fatal(err)
			}
			eagertest.Close(t, got[0], want, 2e-6)
		}
	})
}
