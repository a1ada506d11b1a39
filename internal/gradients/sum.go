package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/tensor"
)

func core(h *eager.Handle) *engine.Handle { return (*engine.Handle)(h) }

func execute(s *eager.Scope, op string, operands ...eager.Operand) *eager.Handle {
	return s.Execute(nil, op, operands)[0]
}

// filledLike returns a tensor of one number with the dtype and shape of h, or of its variable's value. It uses h
// only if its shape is unknown, so that a loop need not save h for it.
func filledLike(s *eager.Scope, h *eager.Handle, number int, op string) *eager.Handle {
	dtype, shape := core(h).DType(), core(h).Shape()
	if v := core(h).Variable(); v != nil {
		if dtype, shape = v.DType(), v.Shape(); !shape.Known() {
			h = (*eager.Variable)(core(h)).Read(s)
		}
	}
	if !shape.Known() || !dtype.IsFloat() {
		return execute(s, op, h)
	}
	return execute(s, "Fill", []int(shape), s.HandleAs(number, tensor.DType(dtype)))
}

func zerosLike(s *eager.Scope, h *eager.Handle) *eager.Handle {
	return filledLike(s, h, 0, "ZerosLike")
}

// Slices is a gradient that is zero but for some rows: row Indices[i] gets Values[i], summed where they repeat.
type Slices struct {
	Indices, Values *eager.Handle // A vector, and as many rows.
	Rows            *eager.Handle // An integer scalar: how many the whole has.
}

// Sparse returns a handle that keeps a gradient as slices, until an op needs it whole. Its first size may be Unknown.
func Sparse(s *eager.Scope, parts Slices, rows int) *eager.Handle {
	all := []*engine.Handle{core(parts.Indices), core(parts.Values), core(parts.Rows)}
	if err := engine.FirstFault(all); err != nil {
		return eager.Poison(err)
	}
	shape := dense.AnyShape()
	if core(parts.Values).Shape().Rank() > 0 {
		shape = append(dense.Shape{rows}, core(parts.Values).Shape()[1:]...)
	}
	return (*eager.Handle)(engine.Defer(core(parts.Values).DType(), &engine.Deferred{
		Form: parts, Parts: all, Shape: shape, Origin: (*engine.Scope)(s),
		Compute: func(s *engine.Scope) *engine.Handle {
			return core(execute((*eager.Scope)(s), "UnsortedSegmentSum", parts.Values, parts.Indices, parts.Rows))
		},
	}))
}

// SlicesOf returns the parts of a handle that Sparse made.
func SlicesOf(h *eager.Handle) (Slices, bool) {
	if d := core(h).Deferred(); d != nil {
		parts, ok := d.Form.(Slices)
		return parts, ok
	}
	return Slices{}, false
}

// Gradients of one tensor are summed early once more than this many wait, and together have more than so many bytes.
const (
	mostWaiting      = 4
	mostWaitingBytes = 128 << 20
)

// summand is the gradients that have arrived for one tensor.
type summand struct {
	parts          []*eager.Handle
	counted, bytes int // The first parts, and their size.
}

func (m *summand) add(s *eager.Scope, g *eager.Handle) {
	if m.parts = append(m.parts, g); len(m.parts) <= mostWaiting {
		return
	}
	for _, part := range m.parts[m.counted:] {
		if !isSparse(part) { // Joining sparse ones frees nothing.
			m.bytes += max(core(part).Shape().Len(), 0) * core(part).DType().Size()
		}
	}
	if m.counted = len(m.parts); m.bytes > mostWaitingBytes {
		m.total(s)
	}
}

// total returns nil if nothing has arrived. A sum of sparse gradients is sparse.
func (m *summand) total(s *eager.Scope) *eager.Handle {
	if m == nil {
		return nil
	}
	if len(m.parts) > 1 {
		*m = summand{parts: []*eager.Handle{sum(s, m.parts)}}
	}
	return m.parts[0]
}

func isSparse(h *eager.Handle) bool { return core(h).Deferred() != nil }

// sum joins the sparse parts first, so that at most one is made whole.
func sum(s *eager.Scope, parts []*eager.Handle) *eager.Handle {
	var whole, sparse []*eager.Handle
	for _, part := range parts {
		if isSparse(part) {
			sparse = append(sparse, part)
		} else {
			whole = append(whole, part)
		}
	}
	switch {
	case len(sparse) <= 1:
		return execute(s, "AddN", parts)
	case len(whole) == 0:
		return joinSparse(s, sparse)
	}
	return execute(s, "AddN", append(whole, joinSparse(s, sparse)))
}

func joinSparse(s *eager.Scope, parts []*eager.Handle) *eager.Handle {
	var joined Slices
	var indices, values []*eager.Handle
	for _, part := range parts {
		joined, _ = SlicesOf(part)
		wide := s.Execute(nil, "Cast", []eager.Operand{joined.Indices}, eager.Attr{Name: "DstT", Value: tensor.Int64})
		indices, values = append(indices, wide...), append(values, joined.Values)
	}
	joined.Indices, joined.Values = execute(s, "ConcatV2", indices, 0), execute(s, "ConcatV2", values, 0)
	rows := dense.Unknown
	if shape := core(parts[0]).Shape(); shape.HasRank() {
		rows = shape[0]
	}
	return Sparse(s, joined, rows)
}
