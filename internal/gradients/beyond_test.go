package gradients

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// A curve is a function of a float64 matrix of 4 by 3.
type curve func(s *eager.Scope, x *eager.Handle) *eager.Handle

func wobble(s *eager.Scope, phase float64) *eager.Handle {
	values := make([]float64, 12)
	for i := range values {
		values[i] = math.Sin(float64(i*i)*1.3 + phase)
	}
	return raw.Reshape(s, s.HandleAs(values, tensor.Float64), []int{4, 3})
}

// slope returns the derivative, along one direction, of a number made of f's result.
func (f curve) slope(t *testing.T) curve {
	return func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		recorded, tape := watching(s, []*eager.Handle{x})
		found, err := tape.Gradient([]*eager.Handle{f.number(recorded, x)}, make([]*eager.Handle, 1),
			[]*eager.Handle{x})
		if err != nil {
			t.Fatal(err)
		}
		return op.Sum(s, raw.Mul(s, found[0], wobble(s, 2)))
	}
}

func (f curve) number(s *eager.Scope, x *eager.Handle) *eager.Handle {
	y := f(s, x)
	if core(y).DType().IsComplex() {
		y = raw.Real(s, raw.Mul(s, y, 1+2i), raw.WithTout(tensor.Float64))
	}
	return op.Sum(s, raw.Sin(s, y))
}

// check compares the slope, run eagerly and traced, with a central difference.
func (f curve) check(t *testing.T) {
	t.Helper()
	const step = 1e-6
	s := eager.NewScope(t.Context())
	x := wobble(s, 1)
	at := func(offset float64) *eager.Handle {
		return f.number(s, raw.AddV2(s, x, raw.Mul(s, wobble(s, 2), offset)))
	}
	want := valueOf(t, raw.RealDiv(s, raw.Sub(s, at(step), at(-step)), 2*step))
	if math.Abs(want.Float(0)) < 1e-4 {
		t.Fatalf("the slope %v is too flat to tell anything", want)
	}
	opstest.Close(t, valueOf(t, f.slope(t)(s, x)), want, 1e-5)
	traced, err := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{f.slope(t)(s, in[0])}
	}).Call(s, x)
	if err != nil {
		t.Fatal(err)
	}
	opstest.Close(t, valueOf(t, traced[0]), want, 1e-5)
}

func complexOf(s *eager.Scope, x *eager.Handle) *eager.Handle {
	return raw.Complex(s, x, raw.Square(s, raw.Roll(s, x, 1, 0)), raw.WithTout(tensor.Complex128))
}

func complexSquare(s *eager.Scope, x *eager.Handle) *eager.Handle {
	return raw.AddV2(s, op.Slice(s, complexOf(s, x), ":3"), raw.MatrixDiag(s, []complex128{2, 2, 2}))
}

func firstOf(results []*eager.Handle, err error) *eager.Handle {
	if err != nil {
		return eager.Poison(err)
	}
	return results[0]
}

var (
	someCells, otherCells = [][]int64{{0, 0}, {0, 2}, {2, 1}}, [][]int64{{0, 2}, {1, 1}, {2, 1}}
	gridSize              = []int64{3, 3}
)

// curves are those for which TensorFlow's tape has no gradient, or a wrong one, at the first or the second order.
var curves = map[string]curve{
	"Softsign": func(s *eager.Scope, x *eager.Handle) *eager.Handle { return raw.Softsign(s, x) },
	"soft labels": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		loss, _ := raw.SoftmaxCrossEntropyWithLogits(s, x, raw.Softmax(s, op.Slice(s, x, "1:2")))
		return loss
	},
	"MaxPoolWithArgmax": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		y, _ := raw.MaxPoolWithArgmax(s, raw.Reshape(s, x, []int{1, 4, 3, 1}), []int{1, 2, 2, 1},
			[]int{1, 1, 1, 1}, "SAME")
		return y
	},
	"BatchNormWithGlobalNormalization": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		rows := raw.Unpack(s, x, 4)
		return s.Execute(nil, "BatchNormWithGlobalNormalization",
			[]eager.Operand{raw.Reshape(s, x, []int{1, 2, 2, 3}), rows[0], raw.Exp(s, rows[1]), rows[2], rows[3]},
			eager.Attr{Name: "variance_epsilon", Value: 0.5}, eager.Attr{Name: "scale_after_normalization",
				Value: true})[0]
	},
	"cropped and padded transform": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		spectrum := raw.RFFT3D(s, raw.Reshape(s, x, []int{2, 2, 3}), []int{2, 2, 2},
			raw.WithTcomplex(tensor.Complex128))
		return raw.IRFFT(s, raw.Square(s, spectrum), []int{1}, raw.WithTreal(tensor.Float64))
	},
	"complex determinant": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return raw.MatrixDeterminant(s, complexSquare(s, x))
	},
	"complex square root": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return raw.MatrixSquareRoot(s, complexSquare(s, x))
	},
	"complex tridiagonal system": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return raw.TridiagonalSolve(s, complexSquare(s, x), complexSquare(s, raw.Sin(s, x)))
	},
	"complex least squares": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return raw.MatrixSolveLs(s, complexOf(s, x), complexOf(s, raw.Cos(s, x)), 0.5)
	},
	"complex singular vectors": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		_, u, v := raw.Svd(s, complexOf(s, x))
		return matrices{s}.mulH(raw.Mul(s, u, []complex128{1, 2, 3}), v)
	},
	"sparse maximum": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		rows := raw.Unpack(s, x, 4)
		_, y := raw.SparseSparseMaximum(s, someCells, rows[0], gridSize, otherCells, rows[1], gridSize)
		return y
	},
	"sparse softmax of a sum": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		rows := raw.Unpack(s, x, 4)
		return raw.SparseSoftmax(s, someCells, raw.SparseDenseCwiseAdd(s, someCells, rows[0], gridSize, rows[1]),
			gridSize)
	},
	"item read twice": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return raw.TensorListGather(s, raw.TensorListFromTensor(s, x, -1), []int{2, 0, 2}, -1, tensor.Float64)
	},
	"branch in a loop over a list": func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		rows := raw.TensorListFromTensor(s, x, []int{3})
		return firstOf(s.While(
			func(s *eager.Scope, in []*eager.Handle) *eager.Handle { return raw.Less(s, in[1], 4) },
			func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
				sum := raw.AddV2(s, in[0], raw.TensorListGetItem(s, rows, in[1], []int{3}, tensor.Float64))
				next := firstOf(s.If(raw.Less(s, in[1], 2),
					func(s *eager.Scope) []*eager.Handle { return []*eager.Handle{raw.Tanh(s, raw.Square(s, sum))} },
					func(s *eager.Scope) []*eager.Handle { return []*eager.Handle{raw.Sin(s, sum)} }))
				return []*eager.Handle{next, raw.AddV2(s, in[1], 1)}
			}, op.Slice(s, x, "0"), 0))
	},
}

func TestRulesBeyondTensorFlow(t *testing.T) {
	for name, f := range curves {
		t.Run(name, f.check)
		t.Run(name+" at second order", func(t *testing.T) { f.slope(t).check(t) })
	}
}

func TestTensorArrays(t *testing.T) {
	fresh := func(s *eager.Scope, size int) (array, flow *eager.Handle) {
		return raw.TensorArrayV3(s, size, tensor.Float64, raw.WithClearAfterRead(false))
	}
	curve(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		array, flow := fresh(s, 5)
		flow = raw.TensorArrayScatterV3(s, array, []int{3, 0, 1, 2}, x, flow)
		flow = raw.TensorArrayWriteV3(s, array, 4, raw.Sin(s,
			raw.TensorArrayReadV3(s, array, 3, flow, tensor.Float64)), flow)
		return raw.TensorArrayGatherV3(s, array, []int{4, 3, 1}, flow, tensor.Float64)
	}).check(t)
	curve(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		array, flow := fresh(s, 2)
		whole, _ := raw.TensorArrayConcatV3(s, array, raw.TensorArraySplitV3(s, array, x, []int{1, 3}, flow),
			tensor.Float64)
		return whole
	}).check(t)

	s, tape := NewTape(eager.NewScope(t.Context()), true)
	x := s.HandleAs(3, tensor.Float64)
	tape.Watch(x)
	array, flow := fresh(s, 1)
	y := raw.TensorArrayReadV3(s, array, 0, raw.TensorArrayWriteV3(s, array, 0, x, flow), tensor.Float64)
	for pass := range 2 {
		found, err := tape.Gradient([]*eager.Handle{y}, make([]*eager.Handle, 1), []*eager.Handle{x})
		if err != nil || valueOf(t, found[0]).Float(0) != 1 {
			t.Errorf("pass %d gives %v, %v; want 1", pass, found, err)
		}
	}
}

// The mean of a gamma distribution is its parameter, so that of the samples' derivatives is 1.
func TestGammaSamples(t *testing.T) {
	const count = 4000
	for _, sample := range []curve{
		func(s *eager.Scope, alpha *eager.Handle) *eager.Handle {
			return raw.RandomGamma(s, []int{count}, alpha, raw.WithSeed(1))
		},
		func(s *eager.Scope, alpha *eager.Handle) *eager.Handle {
			return raw.StatelessRandomGammaV2(s, []int{count, 2}, []int{1, 2}, alpha)
		},
		func(s *eager.Scope, alpha *eager.Handle) *eager.Handle {
			const philox = 1
			return raw.StatelessRandomGammaV3(s, []int{count, 2}, []uint64{1}, []uint64{2, 3}, philox, alpha)
		},
	} {
		s := eager.NewScope(t.Context())
		alpha := []*eager.Handle{s.Handle([]float32{0.7, 5})}
		s, tape := watching(s, alpha)
		means := raw.RealDiv(s, sample(s, alpha[0]), count)
		found, err := tape.Gradient([]*eager.Handle{means}, make([]*eager.Handle, 1), alpha)
		if err != nil {
			t.Fatal(err)
		}
		opstest.Close(t, valueOf(t, found[0]), valueOf(t, s.Handle([]float32{1, 1})), 0.03)
	}
}

func TestFullQRHasNoGradient(t *testing.T) {
	s := eager.NewScope(t.Context())
	x := []*eager.Handle{wobble(s, 1)}
	s, tape := watching(s, x)
	q, _ := raw.Qr(s, x[0], raw.WithFullMatrices(true))
	_, err := tape.Gradient([]*eager.Handle{q}, make([]*eager.Handle, 1), x)
	if status.CodeOf(err) != status.Unimplemented {
		t.Errorf("got %v, want UNIMPLEMENTED", err)
	}
}
