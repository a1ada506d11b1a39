package nn

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// An entropy computes cross entropies of logits, and their gradients, in one precision.
type entropy[T dense.Float] struct {
	logSoftmax rowFunction[T]
	exp        func(dst, src []T)
}

type entropyRunners interface {
	distributions(features, labels, both dense.Shape) ops.Runner
	classIndices(batch, classes int) ops.Runner
}

func chooseEntropy(n *ops.Node) entropyRunners {
	return ops.Floats[entropyRunners](n, n.In[0],
		entropy[float32]{vec.LogSoftmax, vec.Exp}, entropy[float64]{logSoftmaxFloat64, expFloat64})
}

func expFloat64(dst, src []float64) {
	for i := range dst {
		dst[i] = math.Exp(src[i])
	}
}

func crossEntropy(n *ops.Node) ops.Kernel {
	e := chooseEntropy(n)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		both, ok := dense.Broadcast(s.In(0), s.In(1))
		if !ok || len(both) != 2 {
			return ops.Invalidf("features %v and labels %v must broadcast to a matrix", s.In(0), s.In(1))
		}
		s.SetDims(0, both[0])
		if s.Set(1, both); s.Binding() {
			s.Bind(e.distributions(s.In(0), s.In(1), both))
		}
		return nil
	}}
}

// matrixStrides returns the strides of a shape that is broadcast to a matrix.
func matrixStrides(shape dense.Shape) (row, col int) {
	padded := append(dense.Shape{1, 1}, shape...)[len(shape):]
	if padded[0] != 1 {
		row = padded[1]
	}
	if padded[1] != 1 {
		col = 1
	}
	return row, col
}

func (e entropy[T]) distributions(features, labels, both dense.Shape) ops.Runner {
	featureRow, featureCol := matrixStrides(features)
	labelRow, labelCol := matrixStrides(labels)
	classes := both[1]
	return ops.Parallel(both[0], 2*scalarCost*classes, func(c *ops.Call, lo, hi int) {
		logits, targets := dense.Data[T](c.In[0]), dense.Data[T](c.In[1])
		for r := lo; r < hi; r++ {
			row, loss := dense.Data[T](c.Out[1])[r*classes:][:classes], 0.0
			for i := range row {
				row[i] = logits[r*featureRow+i*featureCol]
			}
			e.logSoftmax(row, row, classes)
			for i, logProbability := range row {
				loss -= float64(targets[r*labelRow+i*labelCol] * logProbability)
			}
			e.exp(row, row)
			for i := range row {
				row[i] -= targets[r*labelRow+i*labelCol]
			}
			dense.Data[T](c.Out[0])[r] = T(loss)
		}
	})
}

func sparseCrossEntropy(n *ops.Node) ops.Kernel {
	e := chooseEntropy(n)
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		features, err := s.Dims(0, 2)
		if err != nil {
			return err
		}
		if features[1] == 0 {
			return ops.Invalidf("features must have at least one class, and has the shape %v", features)
		}
		s.SetDims(0, features[0])
		if s.Set(1, features); s.Binding() {
			s.Bind(e.classIndices(features[0], features[1]))
		}
		return s.Need(1, features[:1]...)
	}}
}

func (e entropy[T]) classIndices(batch, classes int) ops.Runner {
	rows := ops.Parallel(batch, 2*softmaxCost*(classes+16), func(c *ops.Call, lo, hi int) {
		losses, gradient := dense.Data[T](c.Out[0]), dense.Data[T](c.Out[1])
		part := gradient[lo*classes : hi*classes]
		e.logSoftmax(part, dense.Data[T](c.In[0])[lo*classes:], classes)
		for r := lo; r < hi; r++ {
			losses[r] = 0 - gradient[r*classes+c.In[1].Int(r)]
		}
		e.exp(part, part)
		for r := lo; r < hi; r++ {
			gradient[r*classes+c.In[1].Int(r)]--
		}
	})
	return func(c *ops.Call) error {
		for r := range batch {
			if label := c.In[1].Int(r); label < 0 || label >= classes {
				return ops.Invalidf("labels[%d] is %d, and must be in [0, %d)", r, label, classes)
			}
		}
		return rows(c)
	}
}

func l2Loss(n *ops.Node) ops.Kernel {
	sumSquares := ops.Floats(n, n.In[0],
		func(t *dense.Tensor) float64 { return float64(vec.SumSquares(floats(t))) },
		func(t *dense.Tensor) (sum float64) {
			for _, x := range dense.Data[float64](t) {
				sum += x * x
			}
			return sum
		})
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			s.SetDims(0)
			return nil
		},
		Run: func(c *ops.Call) error {
			c.Out[0].SetFloat(0, sumSquares(c.In[0])/2)
			return nil
		},
	}
}
