package raw

import (
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

type operands = []eager.Operand

func newAttr(name string, value any) eager.Attr { return eager.Attr{Name: name, Value: value} }

// withRequired returns all of an op's attributes. It is inlined, so that the usual few stay off the heap.
func withRequired(optional []eager.Attr, required ...eager.Attr) []eager.Attr {
	return append(append(make([]eager.Attr, 0, 8), optional...), required...)
}

// executeOne carries out an op that has one result.
func executeOne(s *eager.Scope, op string, inputs operands, attrs []eager.Attr) *eager.Handle {
	var space [1]*eager.Handle
	return s.Execute(space[:0], op, inputs, attrs...)[0]
}

// results deals an op's flat results out to its outputs. An op that could not be built may have too few.
type results struct {
	all  []*eager.Handle
	next int
}

func (r *results) one() *eager.Handle {
	if len(r.all) == 0 {
		return eager.Poison(status.Errorf(status.InvalidArgument, "the op has failed, and its scope has the error"))
	}
	r.next = min(r.next+1, len(r.all))
	return r.all[r.next-1]
}

func (r *results) list(length int) []*eager.Handle {
	start := r.next
	r.next += min(max(length, 0), len(r.all)-start)
	return r.all[start:r.next:r.next]
}

// listLength returns the length of a list of outputs that an optional attribute decides.
func listLength(attrs []eager.Attr, name string, byDefault int) int {
	for _, attr := range slices.Backward(attrs) {
		if attr.Name != name {
			continue
		}
		switch value := attr.Value.(type) {
		case int:
			return value
		case int64:
			return int(value)
		case []tensor.DType:
			return len(value)
		}
	}
	return byDefault
}
