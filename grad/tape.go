// Package grad differentiates: a tape records ops as they run or are traced, and then gives gradients.
//
//	s, tape := grad.Record(s)
//	loss := op.Mean(s, op.Square(s, op.Sub(s, op.MatMul(s, x, w), y)))
//	grads, err := tape.Gradient(loss, w) // The first error of the chain comes out here.
//
// Tapes nest: a gradient is computed with ordinary ops, which the tapes around it record. That gives higher orders.
package grad

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/gradients"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Tape records the ops that depend on a variable, or on a handle that it watches. It holds their operands and results
// until it has given its gradients. It is safe for concurrent use.
type Tape gradients.Tape

// Record returns a scope like s whose ops a new tape records. The tape gives gradients once.
func Record(s *eager.Scope) (*eager.Scope, *Tape) {
	s, t := gradients.NewTape(s, false)
	return s, (*Tape)(t)
}

// RecordPersistent is like [Record] for a tape that gives gradients any number of times.
func RecordPersistent(s *eager.Scope) (*eager.Scope, *Tape) {
	s, t := gradients.NewTape(s, true)
	return s, (*Tape)(t)
}

// Watch makes t record what is computed from the handles from now on. Variables need no watching.
func (t *Tape) Watch(handles ...*eager.Handle) {
	for _, h := range handles {
		(*gradients.Tape)(t).Watch(h)
	}
}

// Source is what a gradient is taken by: a *eager.Variable or a watched *eager.Handle, or a slice of either.
type Source = any

// Gradient returns the gradients of the sum of target's elements, one for each source in order. It is nil for a source
// that the target doesn't depend on, which is not the same as zeros, and for a handle that t never watched. The ops
// run in the scope that t was made from. On an executor, Gradient waits for the handles whose shapes it needs.
func (t *Tape) Gradient(target *eager.Handle, sources ...Source) ([]*eager.Handle, error) {
	return t.Backward([]*eager.Handle{target}, nil, sources...)
}

// Backward is like [Tape.Gradient] for several targets, each with the gradient that arrives at it. A nil upstream
// gradient, or a nil slice of them, is ones.
func (t *Tape) Backward(targets, upstream []*eager.Handle, sources ...Source) ([]*eager.Handle, error) {
	if upstream == nil {
		upstream = make([]*eager.Handle, len(targets))
	}
	handles, err := flatten(sources)
	if err == nil && len(upstream) != len(targets) {
		err = ops.Invalidf("there are %d targets and %d upstream gradients", len(targets), len(upstream))
	}
	var results []*eager.Handle
	if err == nil {
		results, err = (*gradients.Tape)(t).Gradient(targets, upstream, handles)
	}
	return results, engine.Blame("gradient", err)
}

// flatten gives a variable as its resource handle.
func flatten(sources []Source) ([]*eager.Handle, error) {
	var handles []*eager.Handle
	for i, source := range sources {
		switch source := source.(type) {
		case *eager.Handle:
			handles = append(handles, source)
		case *eager.Variable:
			handles = append(handles, (*eager.Handle)(source))
		case []*eager.Handle:
			handles = append(handles, source...)
		case []*eager.Variable:
			handles = append(handles, engine.Convert[eager.Handle](source)...)
		default:
			return nil, ops.Invalidf("source %d is a %T, and must be a variable or a handle, or a slice of either",
				i, source)
		}
	}
	return handles, nil
}

// Sparse returns the parts of a gradient that is zero but for some rows, as that of a gather is: row indices[i] has
// rows[i], summed where indices repeat. Such a gradient is made whole only if it is read or given to an op.
func Sparse(gradient *eager.Handle) (indices, rows *eager.Handle, ok bool) {
	parts, ok := gradients.SlicesOf(gradient)
	return parts.Indices, parts.Values, ok
}
