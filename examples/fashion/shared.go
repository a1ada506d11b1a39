package main

import (
	"github.com/tenon-ml/tenon/cluster"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

// Two layers treat an image according to the batch that it is in. In a group they look at the whole batch, and not at
// one process's share, so that the number of processes changes nothing but the rounding.

const momentum, epsilon = 0.95, 1e-3

// sharedBatchNorm normalises images by the statistics of all the processes' shares.
type sharedBatchNorm struct {
	*nn.BatchNorm
	group *cluster.Group
}

func newBatchNorm(w *nn.Weights, name string, channels int, group *cluster.Group) nn.Layer {
	l := nn.NewBatchNorm(w, name, channels, nn.WithMomentum(momentum), nn.WithEpsilon(epsilon))
	if group.Size() == 1 {
		return l
	}
	return sharedBatchNorm{l, group}
}

func (l sharedBatchNorm) Apply(s *eager.Scope, x eager.Operand, mode nn.Mode) *eager.Handle {
	if mode == nn.Inference {
		return l.BatchNorm.Apply(s, x, mode)
	}
	moments := l.group.Mean(s, op.Mean(s, x, 0, 1, 2), op.Mean(s, op.Square(s, x), 0, 1, 2))
	mean := moments[0]
	variance := op.Relu(s, op.Sub(s, moments[1], op.Square(s, mean))) // Rounding may take it below 0.
	follow := func(moving *eager.Variable, batch *eager.Handle) {
		moving.Assign(s, op.Add(s, op.Mul(s, moving, momentum), op.Mul(s, batch, 1-momentum)))
	}
	follow(l.MovingMean, mean)
	follow(l.MovingVariance, variance)
	scale := op.Mul(s, op.Rsqrt(s, op.Add(s, variance, epsilon)), l.Gamma)
	return op.Add(s, op.Mul(s, x, scale), op.Sub(s, l.Beta, op.Mul(s, mean, scale)))
}

// sharedDropout draws what to drop from the whole batch of vectors, and uses the rows of this process.
type sharedDropout struct {
	*nn.Dropout
	group *cluster.Group
}

func newDropout(w *nn.Weights, name string, rate float64, group *cluster.Group) nn.Layer {
	l := nn.NewDropout(w, name, rate)
	if group.Size() == 1 {
		return l
	}
	return sharedDropout{l, group}
}

func (l sharedDropout) Apply(s *eager.Scope, x eager.Operand, mode nn.Mode) *eager.Handle {
	if mode == nn.Inference {
		return s.Handle(x)
	}
	factors := l.Dropout.Apply(s, op.Ones(s, tensor.Float32, l.group.Size(), op.Dim(s, x, 0), op.Dim(s, x, 1)), mode)
	return op.Mul(s, x, op.Slice(s, factors, "?", l.group.Rank()))
}
