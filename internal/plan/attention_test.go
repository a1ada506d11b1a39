package plan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/compile"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// attending is self-attention over [batch,length,heads,width], in one of the forms that exports use.
type attending struct {
	batch, length, heads, width int
	form                        int
}

func (l attending) build(n network, x ref) (out, scores ref) {
	equation := func(text string) ops.Attrs { return ops.Attrs{"equation": text} }
	byHead := func(x ref) ref { return n.Op("Transpose", x, []int{0, 2, 1, 3}) }
	q, k, v := x, n.Op("Sin", x), n.Op("Cos", x)
	switch l.form {
	case 0:
		scores = n.Op("Einsum", k, q, equation("aecd,abcd->acbe"))
	case 1:
		scores = n.Op("BatchMatMulV2", n.Op("Mul", byHead(q), 0.25), byHead(k), ops.Attrs{"adj_y": true})
	case 2:
		scores = n.Op("BatchMatMulV2", byHead(q), n.Op("Transpose", k, []int{0, 2, 3, 1}))
	default: // All heads share their keys and values.
		one := ops.Attrs{"keep_dims": true}
		k, v = n.Op("Max", k, 2, one), n.Op("Max", v, 2, one)
		scores = n.Op("BatchMatMulV2", byHead(q), byHead(k), ops.Attrs{"adj_y": true})
	}
	weights := l.adjust(n, n.Op("Softmax", l.adjust(n, l.adjust(n, scores))))
	if l.form == 0 {
		return n.Op("Einsum", weights, v, equation("acbe,aecd->abcd")), scores
	}
	if out = n.Op("BatchMatMulV2", weights, byHead(v)); n.rng.IntN(3) > 0 {
		out = byHead(out)
	}
	return out, scores
}

func (l attending) adjust(n network, scores ref) ref {
	shape := []int{l.batch, l.heads, l.length, l.length}[n.rng.IntN(4):]
	choice := n.rng.IntN(7)
	for i := range shape {
		if n.rng.IntN(2) == 0 && (choice < 5 || i < len(shape)-1) {
			shape[i] = 1
		}
	}
	switch operand := n.weights(1, shape...); choice {
	case 0:
		return scores
	case 1:
		return n.Op("RealDiv", scores, 3.0)
	case 2:
		return n.Op("Sub", scores, operand)
	case 3, 4:
		return n.Op([]string{"AddV2", "Mul"}[choice-3], n.either(scores, operand)...)
	default:
		return n.Op("SelectV2", append([]any{n.Op("Greater", operand, 0.0)}, n.either(scores, n.Const(-3.0))...)...)
	}
}

func TestAttentionKeepsItsResultsInOneStep(t *testing.T) {
	for seed := range uint64(200) {
		b, rng := newBench(t), rand.New(rand.NewPCG(seed, 8))
		l := attending{1 + rng.IntN(2), 4 + rng.IntN(20), 1 + rng.IntN(3), 2 + rng.IntN(20), rng.IntN(4)}
		if seed%10 == 0 {
			l.length, l.width = l.length+90, 4*l.width
		}
		x := b.Input("x", dense.Float32)
		out, scores := l.build(network{builder: b.builder, rng: rng}, x)
		fetches := []ref{out}
		if seed%7 == 0 {
			fetches = append(fetches, scores)
		}
		steps := b.compareWithout(compile.Optimisations(), x, normal(rng, l.batch, l.length, l.heads, l.width), fetches...)
		fused := slices.Contains(steps, "Attention") && !slices.Contains(steps, "Transpose")
		if fused != (len(fetches) == 1) || t.Failed() {
			t.Fatalf("seed %d, %+v: the steps are %v", seed, l, steps)
		}
	}
}
