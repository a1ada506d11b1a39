package gradients

import (
	"strings"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/engine"
)

// siblings runs an op with the attributes that it shares with the forward op, other than those that operands decide.
func (c *Call) siblings(name string, operands ...eager.Operand) []*eager.Handle {
	def, _ := catalog.Lookup(name)
	decided := func(attr string) bool {
		for _, arg := range def.GetInputArg() {
			if attr == arg.GetTypeAttr() || attr == arg.GetNumberAttr() || attr == arg.GetTypeListAttr() {
				return true
			}
		}
		return false
	}
	attrs := make([]eager.Attr, 0, len(def.GetAttr()))
	for _, attr := range def.GetAttr() {
		if value := engine.PublicAttr(c.Node, attr.GetName()); value != nil && !decided(attr.GetName()) {
			attrs = append(attrs, eager.Attr{Name: attr.GetName(), Value: value})
		}
	}
	return c.S.Execute(nil, name, operands, attrs...)
}

// sibling is siblings for an op with one result.
func (c *Call) sibling(name string, operands ...eager.Operand) *eager.Handle {
	return c.siblings(name, operands...)[0]
}

// channelsFirst reports whether the forward op has a data format such as NCHW.
func (c *Call) channelsFirst() bool {
	format, _ := engine.PublicAttr(c.Node, "data_format").(string)
	return strings.HasPrefix(format, "NC")
}

// partials gives the gradient of each input. A nil one is absent.
type partials []func() *eager.Handle

// of computes those that are wanted.
func (p partials) of(c *Call) []*eager.Handle {
	results := make([]*eager.Handle, len(p))
	for i, partial := range p {
		if partial != nil && c.Wanted[i] {
			results[i] = partial()
		}
	}
	return results
}

// zerosFor is the partial of an input in which the op is constant, almost everywhere.
func (c *Call) zerosFor(i int) func() *eager.Handle {
	return func() *eager.Handle { return zerosLike(c.S, c.In[i]) }
}

// onlyFor returns the gradients of an op in which only input i has one.
func onlyFor(i int, gradient *eager.Handle) []*eager.Handle {
	return append(make([]*eager.Handle, i, i+1), gradient)
}

// sumLike sums g down to the shape of x, which broadcasts to that of g.
func sumLike(s *eager.Scope, g, x *eager.Handle) *eager.Handle { return unbroadcast(s, g, x, g) }
