package compile

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/ir"
)

// maxExpansion bounds the nodes that one product or sum takes in, so that long chains cost linear time.
const maxExpansion = 6

// product is a number times some values, however the graph groups them.
type product struct {
	number  float64
	factors []*ir.Value
}

// productOf takes v apart, and those of its factors that nothing else uses.
func (r *rewriter) productOf(v *ir.Value) product {
	p, open := product{number: 1}, []*ir.Value{v}
	for budget := maxExpansion; len(open) > 0; {
		next := open[0]
		open = open[1:]
		if x, ok := scalar(next); ok {
			p.number *= x
			continue
		}
		n := producer(next, "Mul", "Neg", "RealDiv", "Div")
		if n != nil && n.Op != "Mul" && n.Op != "Neg" {
			if _, ok := scalar(n.In[1]); !ok {
				n = nil
			}
		}
		if n == nil || budget == 0 || next != v && !r.private(next) {
			p.factors = append(p.factors, next)
			continue
		}
		budget--
		switch open = append(open, n.In[0]); n.Op {
		case "Mul":
			open = append(open, n.In[1])
		case "Neg":
			p.number = -p.number
		default:
			divisor, _ := scalar(n.In[1])
			p.number /= divisor
		}
	}
	return p
}

// is reports whether p is the number times just these factors, in any order.
func (p product) is(number float64, factors ...*ir.Value) bool {
	rest := slices.Clone(p.factors)
	for _, v := range factors {
		i := slices.Index(rest, v)
		if i < 0 {
			return false
		}
		rest = slices.Delete(rest, i, i+1)
	}
	return len(rest) == 0 && near(p.number, number)
}

// near allows for a constant's rounding to float32, in a few steps.
func near(a, b float64) bool { return math.Abs(a-b) <= 4e-7*math.Abs(b) }

// isMultiple reports whether v is the number times x.
func (r *rewriter) isMultiple(v *ir.Value, number float64, x *ir.Value) bool {
	return v == x && number == 1 || r.productOf(v).is(number, x)
}

// termsOf takes a sum apart, and those of its terms that nothing else uses.
func (r *rewriter) termsOf(v *ir.Value) []product {
	type signed struct {
		sign float64
		v    *ir.Value
	}
	var terms []product
	for open, budget := []signed{{1, v}}, maxExpansion; len(open) > 0; open = open[1:] {
		next := open[0]
		whole := next.v == v || r.private(next.v) || next.v.Const != nil
		if n := producer(next.v, "Add", "AddV2", "Sub"); n != nil && whole && budget > 0 {
			budget--
			if open = append(open, signed{next.sign, n.In[0]}, signed{next.sign, n.In[1]}); n.Op == "Sub" {
				open[len(open)-1].sign *= -1
			}
			continue
		}
		term := product{1, []*ir.Value{next.v}}
		if whole {
			term = r.productOf(next.v)
		}
		term.number *= next.sign
		terms = append(terms, term)
	}
	return terms
}

// plusNumber returns x and the number if v is their sum, and otherwise nil.
func plusNumber(v *ir.Value) (*ir.Value, float64) {
	if n := producer(v, "Add", "AddV2"); n != nil {
		for i := range n.In {
			if number, ok := scalar(n.In[i]); ok {
				return n.In[1-i], number
			}
		}
	}
	return nil, 0
}
