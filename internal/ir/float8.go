package ir

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// float8 describes a dtype that no tensor can have. Keras only casts to it and back, which is a rounding.
type float8 struct {
	digits, leastExponent int // As math.Frexp counts them.
	largest, overflow     float64
}

func float8Of(dtype dense.DType) (f float8, ok bool) {
	const e5m2, e4m3fn = 24, 25
	if dtype == e5m2 {
		return float8{3, -13, 57344, math.Inf(1)}, true
	}
	return float8{4, -5, 448, math.NaN()}, dtype == e4m3fn
}

func (f float8) round(x float64) float64 {
	_, exponent := math.Frexp(x)
	unit := math.Ldexp(1, max(exponent, f.leastExponent)-f.digits)
	if x = math.RoundToEven(x/unit) * unit; math.Abs(x) > f.largest {
		return math.Copysign(f.overflow, x)
	}
	return x
}

// importCast imports a cast from float8 as a rounding of what was cast to it, and any other as it is.
func (s *scope) importCast(op *ops.Node, in []endpoint, when *guard) ([]endpoint, error) {
	if _, narrows := float8Of(op.Out[0]); narrows && op.Bool("Truncate") {
		return nil, status.Errorf(status.Unimplemented, "a cast to float8 that truncates is not supported")
	}
	format, narrow := float8Of(op.In[0])
	earlier := in[0].value.Node
	if !narrow || earlier == nil || earlier.Op != "Cast" || len(earlier.In) != 1 {
		return s.importKernel(op, in, when), nil
	}
	x, source, wide := expansion{importer: s.importer, name: op.Name, when: when}, earlier.In[0], dense.Float64
	rounding := &ops.Kernel{
		Node:  ops.Synthetic(op.Name, "RoundToFloat8", []dense.DType{wide}, []dense.DType{wide}),
		State: ops.Pure, AnyRank: true, InPlace: true, Shape: ops.SameShape,
		Run: func(c *ops.Call) error {
			out := dense.Data[float64](c.Out[0])
			for i, value := range dense.Data[float64](c.In[0]) {
				out[i] = format.round(value)
			}
			return nil
		},
	}
	rounded := s.compute(rounding, when, x.op("Cast", ops.Attrs{"SrcT": source.DType, "DstT": wide}, source)).Out[0]
	return x.result(x.op("Cast", ops.Attrs{"SrcT": wide, "DstT": op.Out[0]}, rounded))
}
