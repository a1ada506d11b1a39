package nn

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// paired returns predictions and their targets in one dtype. They must have one shape, since broadcasting [n, 1]
// against [n] would give a loss that looks right and is not.
func paired(s *eager.Scope, predictions, targets eager.Operand) (got, want *eager.Handle) {
	got = s.Handle(predictions)
	want = op.Cast(s, targets, got.DType())
	if !compatible(got.Shape(), want.Shape()) {
		got = invalidf("want targets of the predictions' shape %v, got %v", got.Shape(), want.Shape())
	}
	return got, want
}

func residuals(s *eager.Scope, predictions, targets eager.Operand) *eager.Handle {
	got, want := paired(s, predictions, targets)
	return op.Sub(s, got, want)
}

// MeanSquaredError returns the mean of the squared differences of two tensors of one shape.
func MeanSquaredError(s *eager.Scope, predictions, targets eager.Operand) *eager.Handle {
	return op.Mean(s, op.Square(s, residuals(s, predictions, targets)))
}

// MeanAbsoluteError returns the mean of the absolute differences of two tensors of one shape.
func MeanAbsoluteError(s *eager.Scope, predictions, targets eager.Operand) *eager.Handle {
	return op.Mean(s, op.Abs(s, residuals(s, predictions, targets)))
}

// Huber returns the mean of a loss that is half the squared difference up to delta, and grows linearly beyond.
func Huber(s *eager.Scope, predictions, targets eager.Operand, delta float64) *eager.Handle {
	if !(delta > 0) {
		return invalidf("Huber: want a positive delta, got %v", delta)
	}
	size := op.Abs(s, residuals(s, predictions, targets))
	near := op.Minimum(s, size, delta)
	return op.Mean(s, op.Mul(s, near, op.Sub(s, size, op.Mul(s, near, 0.5))))
}

// BinaryCrossEntropy returns the mean loss of logits, as they are before a sigmoid, against targets from 0 to 1.
func BinaryCrossEntropy(s *eager.Scope, logits, targets eager.Operand) *eager.Handle {
	got, want := paired(s, logits, targets)
	// This is softplus(x) - x*y, in a form that cancels nothing large.
	missed := op.Mul(s, want, op.Softplus(s, op.Neg(s, got)))
	return op.Mean(s, op.Add(s, missed, op.Mul(s, op.Sub(s, 1, want), op.Softplus(s, got))))
}

// labelled returns logits and their labels, which must have all their axes but the last.
func labelled(s *eager.Scope, logits, labels eager.Operand) (scores, classes *eager.Handle) {
	scores, classes = s.Handle(logits), s.Handle(labels)
	shape := scores.Shape()
	if shape != nil && (len(shape) == 0 || !compatible(shape[:len(shape)-1], classes.Shape())) {
		scores = invalidf("want a label for each row of the logits %v, got the shape %v", shape, classes.Shape())
	}
	if classes.DType() == tensor.Uint8 {
		classes = op.Cast(s, classes, tensor.Int32)
	}
	return scores, classes
}

// CrossEntropy returns the mean loss of logits [..., classes], as they are before a softmax, against labels [...],
// which are uint8, int32 or int64.
func CrossEntropy(s *eager.Scope, logits, labels eager.Operand) *eager.Handle {
	scores, classes := labelled(s, logits, labels)
	losses, _ := raw.SparseSoftmaxCrossEntropyWithLogits(s, asRows(s, scores), op.Reshape(s, classes, -1))
	return op.Mean(s, losses)
}

// SoftCrossEntropy is like [CrossEntropy] for targets that are probabilities, in the shape of the logits.
func SoftCrossEntropy(s *eager.Scope, logits, targets eager.Operand) *eager.Handle {
	got, want := paired(s, logits, targets)
	losses, _ := raw.SoftmaxCrossEntropyWithLogits(s, asRows(s, got), asRows(s, want))
	return op.Mean(s, losses)
}

func asRows(s *eager.Scope, h *eager.Handle) *eager.Handle {
	return op.Reshape(s, h, -1, op.Dim(s, h, -1))
}

// Accuracy takes what [CrossEntropy] does, and returns the share of the rows whose greatest logit is at their label.
func Accuracy(s *eager.Scope, logits, labels eager.Operand) *eager.Handle {
	scores, classes := labelled(s, logits, labels)
	right := op.Equal(s, op.Cast(s, op.ArgMax(s, scores, -1), classes.DType()), classes)
	return op.Mean(s, op.Cast(s, right, tensor.Float32))
}
