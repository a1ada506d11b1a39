package tenon

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/status"
)

// bind appends the caller's tensors to operands in the signature's order, and lists the positions of those that
// are left to the graph's defaults.
func (s *Signature) bind(given Tensors, operands []*dense.Tensor) (_ []*dense.Tensor, omitted []int, _ error) {
	used, missing := 0, -1
	for i := range s.inputs {
		want := &s.inputs[i]
		value, ok := given[want.Key]
		if !ok && s.byName() {
			value, ok = given[otherSpelling(want.Key)]
		}
		switch t := (*dense.Tensor)(value); {
		case ok && (t == nil || t.DType() != want.DType || !want.Shape.Compatible(t.Shape()) && !s.model.anyShapes):
			return nil, nil, s.inputError(want.Key, mismatch(want, t))
		case ok:
			operands = append(operands, t)
			used++
		case want.Default != nil && want.Default.DType() == want.DType:
			operands = append(operands, want.Default)
		case want.Optional:
			omitted = append(omitted, i)
		case missing < 0:
			missing = i
		}
	}
	if used < len(given) {
		return nil, nil, s.strayError(given)
	}
	if missing >= 0 {
		want := s.inputs[missing]
		return nil, nil, s.inputError(want.Key, fmt.Sprintf("want %v %v, got nothing", want.DType, want.Shape))
	}
	return operands, omitted, nil
}

// explain returns the likeliest cause of a run's failure: an input that was let through with an undeclared shape.
func (s *Signature) explain(err error, given Tensors) error {
	for i := range s.inputs {
		want, t := &s.inputs[i], (*dense.Tensor)(given[s.inputs[i].Key])
		if t != nil && !want.Shape.Compatible(t.Shape()) && status.CodeOf(err) == status.InvalidArgument {
			return s.inputError(want.Key, mismatch(want, t))
		}
	}
	return s.blame(err)
}

// byName reports whether the keys are names of tensors, so that "x" and "x:0" are one.
func (s *Signature) byName() bool { return s.key == "" || s.model.saved.Frozen }

func otherSpelling(name string) string {
	if node, ok := strings.CutSuffix(name, ":0"); ok {
		return node
	}
	return name + ":0"
}

func (s *Signature) inputError(key, problem string) error {
	if s.key == "" {
		return status.Errorf(status.InvalidArgument, "input %q: %s", key, problem)
	}
	return status.Errorf(status.InvalidArgument, "signature %q, input %q: %s", s.key, key, problem)
}

// strayError names the first key of given that bind didn't use.
func (s *Signature) strayError(given Tensors) error {
	keys := make([]string, len(s.inputs))
	for i, t := range s.inputs {
		keys[i] = t.Key
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		other := otherSpelling(key)
		switch _, twice := given[other]; {
		case slices.Contains(keys, key):
		case !s.byName() || !slices.Contains(keys, other):
			return s.inputError(key, fmt.Sprintf("there is no such input; the inputs are %q", keys))
		case twice:
			return s.inputError(key, fmt.Sprintf("it is also given as %q", other))
		}
	}
	return status.Errorf(status.InvalidArgument, "the inputs changed during the call")
}

// mismatch says what was wanted, what came, and for the usual slips what to do.
func mismatch(want *savedmodel.Tensor, got *dense.Tensor) string {
	if got == nil || !got.DType().Valid() {
		return fmt.Sprintf("want %v %v, got a nil tensor", want.DType, want.Shape)
	}
	text := fmt.Sprintf("want %v %v, got %v", want.DType, want.Shape, got)
	isNumber := func(d dense.DType) bool { return d.IsFloat() || d.IsInteger() }
	if want.DType != got.DType() && isNumber(want.DType) && isNumber(got.DType()) {
		text += fmt.Sprintf("; convert the elements to %v", want.DType)
	}
	switch shape := want.Shape; {
	case shape.Compatible(got.Shape()):
	case len(shape) == got.Rank()+1 && shape.Compatible(append(dense.Shape{1}, got.Shape()...)):
		text += "; add a batch dimension"
	case len(shape) == got.Rank()+1 && shape.Compatible(append(got.Shape().Clone(), 1)):
		text += "; add a last dimension of 1"
	case len(shape) == 4 && got.Rank() == 4 &&
		shape.Compatible(dense.Shape{got.Shape()[0], got.Shape()[2], got.Shape()[3], got.Shape()[1]}):
		text += "; the channels go last"
	case got.Rank() == 1 && len(shape) > 1 && shape[1:].Len() > 0 && got.Len()%shape[1:].Len() == 0:
		text += "; give the sizes of the dimensions with the elements"
	}
	return text
}
