package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/tensor"
)

// only makes the rule of an op that has a gradient for one input alone, from that of its first output.
func only(input int, gradient func(c *Call, g *eager.Handle) *eager.Handle) Rule {
	return func(c *Call) []*eager.Handle {
		if !c.Wanted[input] || c.Up[0] == nil {
			return nil
		}
		results := make([]*eager.Handle, input+1)
		results[input] = gradient(c, c.Up[0])
		return results
	}
}

// upstreams returns the gradients of all outputs, with zeros for those that are absent.
func (c *Call) upstreams() []*eager.Handle {
	all := make([]*eager.Handle, len(c.Up))
	for i := range all {
		all[i] = c.Upstream(i)
	}
	return all
}

// executeWith is execute for an op with one attribute to set.
func executeWith(s *eager.Scope, op, attr string, value any, operands ...eager.Operand) *eager.Handle {
	return s.Execute(nil, op, operands, eager.Attr{Name: attr, Value: value})[0]
}

// conjugate emits nothing for real numbers.
func conjugate(s *eager.Scope, h *eager.Handle) *eager.Handle {
	if !core(h).DType().IsComplex() {
		return h
	}
	return execute(s, "Conj", h)
}

// castTo emits nothing if h has the dtype already.
func castTo(s *eager.Scope, h *eager.Handle, dtype dense.DType) *eager.Handle {
	if core(h).DType() == dtype {
		return h
	}
	return executeWith(s, "Cast", "DstT", tensor.DType(dtype), h)
}

// castLike gives h the dtype of another.
func castLike(s *eager.Scope, h, other *eager.Handle) *eager.Handle {
	return castTo(s, h, core(other).DType())
}
