package compile

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/elementwise"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// gatedForms are the activations that exports spell out as number·x·gate(x).
var gatedForms = []struct {
	name     string
	number   float64
	isGate   func(r *rewriter, gate, x *ir.Value) bool
	function func(dst, src []float32)
}{
	{"Swish", 1, (*rewriter).isSigmoidGate, vec.Swish},
	{"Gelu", 0.5, (*rewriter).isErfGate, vec.Gelu},
	{"GeluTanh", 0.5, (*rewriter).isTanhGate, vec.GeluTanh},
	{"HardSwish", 1.0 / 6, (*rewriter).isRelu6Gate, vec.HardSwish},
}

// fuseActivation makes one node of swish, GELU or hard swish.
func fuseActivation(r *rewriter, n *ir.Node) []*ir.Node {
	if n.Op != "Mul" && n.Op != "RealDiv" {
		return nil
	}
	p := r.productOf(n.Out[0])
	if len(p.factors) != 2 {
		return nil
	}
	for _, form := range gatedForms {
		for i, x := range p.factors {
			if near(p.number, form.number) && x.Shape.Equal(n.Out[0].Shape) && form.isGate(r, p.factors[1-i], x) {
				fused := makeNode(n, form.name, elementwise.Unary(form.function), n.Out[0], x)
				r.activations[fused] = form.function
				return []*ir.Node{fused}
			}
		}
	}
	return nil
}

func (r *rewriter) isSigmoidGate(gate, x *ir.Value) bool {
	n := producer(gate, "Sigmoid")
	return n != nil && r.isMultiple(n.In[0], 1, x)
}

// isErfGate matches 1+erf(x/√2) and erfc(-x/√2).
func (r *rewriter) isErfGate(gate, x *ir.Value) bool {
	if n := producer(gate, "Erfc"); n != nil {
		return r.isMultiple(n.In[0], -1/math.Sqrt2, x)
	}
	n := onePlus(gate, "Erf")
	return n != nil && r.isMultiple(n.In[0], 1/math.Sqrt2, x)
}

// isTanhGate matches 1+tanh(√(2/π)·(x+0.044715x³)).
func (r *rewriter) isTanhGate(gate, x *ir.Value) bool {
	const cubic = 0.044715
	n := onePlus(gate, "Tanh")
	if n == nil {
		return false
	}
	inner := r.productOf(n.In[0])
	if len(inner.factors) != 1 || !near(inner.number, math.Sqrt(2/math.Pi)) {
		return false
	}
	isCube := func(p product) bool {
		if len(p.factors) == 1 && near(p.number, cubic) {
			if power := producer(p.factors[0], "Pow"); power != nil && power.In[0] == x {
				exponent, _ := scalar(power.In[1])
				return exponent == 3
			}
		}
		return p.is(cubic, x, x, x)
	}
	terms := r.termsOf(inner.factors[0])
	return len(terms) == 2 && slices.ContainsFunc(terms, isCube) && (terms[0].is(1, x) || terms[1].is(1, x))
}

func (r *rewriter) isRelu6Gate(gate, x *ir.Value) bool {
	n := producer(gate, "Relu6")
	if n == nil {
		return false
	}
	shifted, by := plusNumber(n.In[0])
	return shifted == x && by == 3
}

// onePlus returns the node of the op if v is one more than its result.
func onePlus(v *ir.Value, op string) *ir.Node {
	if x, number := plusNumber(v); x != nil && number == 1 {
		return producer(x, op)
	}
	return nil
}
