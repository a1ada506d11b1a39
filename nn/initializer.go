package nn

import (
	"math"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// Initializer returns the first value of a variable.
type Initializer func(s *eager.Scope, r *op.Random, shape tensor.Shape) *eager.Handle

// Constant starts from a number, or from a tensor that broadcasts to the shape.
func Constant(value eager.Operand) Initializer {
	return func(s *eager.Scope, _ *op.Random, shape tensor.Shape) *eager.Handle {
		return op.BroadcastTo(s, s.HandleAs(value, tensor.Float32), shape)
	}
}

// Uniform draws evenly from between -limit and limit.
func Uniform(limit float64) Initializer {
	return func(s *eager.Scope, r *op.Random, shape tensor.Shape) *eager.Handle {
		return op.Sub(s, op.Mul(s, r.Uniform(s, tensor.Float32, shape), 2*limit), limit)
	}
}

// Normal draws from a normal distribution of mean 0.
func Normal(deviation float64) Initializer {
	return func(s *eager.Scope, r *op.Random, shape tensor.Shape) *eager.Handle {
		return op.Mul(s, r.Normal(s, tensor.Float32, shape), deviation)
	}
}

// GlorotUniform draws evenly, with the variance 2 / (inputs + outputs). It is the default for kernels.
func GlorotUniform() Initializer {
	return func(s *eager.Scope, r *op.Random, shape tensor.Shape) *eager.Handle {
		in, out := fans(shape)
		return Uniform(math.Sqrt(6/(in+out)))(s, r, shape)
	}
}

// HeNormal draws from a truncated normal distribution with the variance 2 / inputs, which suits [op.Relu].
func HeNormal() Initializer {
	const truncatedDeviation = 0.87962566103423978 // Of a standard normal distribution that is cut at ±2.
	return func(s *eager.Scope, r *op.Random, shape tensor.Shape) *eager.Handle {
		in, _ := fans(shape)
		return op.Mul(s, r.TruncatedNormal(s, tensor.Float32, shape), math.Sqrt(2/in)/truncatedDeviation)
	}
}

// fans returns how many inputs each output of a kernel [..., in, out] has, and how many outputs each input.
func fans(shape tensor.Shape) (in, out float64) {
	switch len(shape) {
	case 0:
		return 1, 1
	case 1:
		return float64(shape[0]), float64(shape[0])
	}
	window := 1.0
	for _, size := range shape[:len(shape)-2] {
		window *= float64(size)
	}
	return window * float64(shape[len(shape)-2]), window * float64(shape[len(shape)-1])
}

// Orthogonal draws a matrix whose rows or columns, whichever are fewer, are orthonormal. All axes but the last count
// as rows.
func Orthogonal() Initializer {
	return func(s *eager.Scope, r *op.Random, shape tensor.Shape) *eager.Handle {
		if len(shape) < 2 {
			return invalidf("Orthogonal: want two axes or more, got the shape %v", shape)
		}
		matrix := op.Reshape(s, r.Normal(s, tensor.Float32, shape), -1, shape[len(shape)-1])
		upright := Func(nil)
		if sizes := matrix.Shape(); len(sizes) == 2 && sizes[0] < sizes[1] {
			upright = func(s *eager.Scope, x eager.Operand) *eager.Handle { return op.Transpose(s, x) }
		}
		q, triangle := raw.Qr(s, upright.Apply(s, matrix, Inference))
		q = op.Mul(s, q, op.Sign(s, raw.MatrixDiagPart(s, triangle))) // Else the signs would not be random.
		return op.Reshape(s, upright.Apply(s, q, Inference), shape)
	}
}
