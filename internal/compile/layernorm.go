package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/nn"
)

// normalisation is (x-mean)/√(variance+epsilon) along the last axis, times gamma plus beta where they aren't nil.
type normalisation struct {
	x, mean     *ir.Value
	epsilon     float64
	gamma, beta []float64
}

// fuseLayerNorm makes one node of the forms that Keras 2 and 3 give layer normalisation, and of the textbook's.
// A scale and a shift that follow are left to the epilogue pass.
func fuseLayerNorm(r *rewriter, n *ir.Node) []*ir.Node {
	var found *normalisation
	switch n.Op {
	case "Add", "AddV2", "Sub":
		found = r.distributedNorm(n.Out[0])
	case "Mul", "RealDiv":
		found = centredNorm(n)
	case "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3":
		return r.batchNormOfRows(n)
	}
	if found == nil || !found.x.Shape.Equal(n.Out[0].Shape) {
		return nil
	}
	return []*ir.Node{found.node(n, n.Out[0])}
}

func (m *normalisation) node(place *ir.Node, out *ir.Value) *ir.Node {
	channels := channelsOf(m.x)
	gamma, beta := repeated(m.gamma, 1, channels), repeated(m.beta, 0, channels)
	return makeNode(place, "LayerNorm", nn.LayerNorm(float32(m.epsilon)), out, m.x, floatVector(gamma), floatVector(beta))
}

// rowMean returns x if v is its mean over the last axis, which is kept, and otherwise nil.
func rowMean(v *ir.Value) *ir.Value {
	n := producer(v, "Mean")
	if n == nil || n.In[1].Const == nil || n.In[1].Shape.Len() != 1 || channelsOf(n.In[0]) <= 0 {
		return nil
	}
	rank := len(n.In[0].Shape)
	if axis := int(floats(n.In[1])[0]); len(v.Shape) != rank || axis != -1 && axis != rank-1 {
		return nil
	}
	return n.In[0]
}

// centred returns the operands of a node that takes a tensor's row means from it.
func centred(n *ir.Node) (x, mean *ir.Value) {
	if n == nil || rowMean(n.In[1]) != n.In[0] {
		return nil, nil
	}
	return n.In[0], n.In[1]
}

// spread matches op(variance+epsilon), where op is a root or its reciprocal.
func spread(v *ir.Value, op string) *normalisation {
	root := producer(v, op)
	if root == nil {
		return nil
	}
	variance, epsilon := plusNumber(root.In[0])
	if variance == nil || rowMean(variance) == nil {
		return nil
	}
	squares := rowMean(variance)
	difference := producer(squares, "SquaredDifference")
	if square := producer(squares, "Square"); square != nil {
		difference = producer(square.In[0], "Sub")
	}
	x, mean := centred(difference)
	if x == nil {
		return nil
	}
	return &normalisation{x: x, mean: mean, epsilon: epsilon}
}

// centredNorm matches (x-mean)·rsqrt(...) and (x-mean)/sqrt(...).
func centredNorm(n *ir.Node) *normalisation {
	top, found := n.In[0], spread(n.In[1], "Sqrt")
	if n.Op == "Mul" {
		if found = spread(n.In[1], "Rsqrt"); found == nil {
			top, found = n.In[1], spread(n.In[0], "Rsqrt")
		}
	}
	if x, _ := centred(producer(top, "Sub")); found == nil || x != found.x {
		return nil
	}
	return found
}

// distributedNorm matches x·s - mean·s + beta, where s is rsqrt(...) with or without a factor gamma.
func (r *rewriter) distributedNorm(v *ir.Value) *normalisation {
	terms := r.termsOf(v)
	if len(terms) > 3 {
		return nil
	}
	for _, term := range terms {
		for _, s := range term.factors {
			if found := scaledSpread(s); found != nil && found.takeTerms(terms, s) {
				return found
			}
		}
	}
	return nil
}

func scaledSpread(s *ir.Value) *normalisation {
	scaled := producer(s, "Mul")
	if scaled == nil {
		return spread(s, "Rsqrt")
	}
	for i := range scaled.In {
		if found := spread(scaled.In[i], "Rsqrt"); found != nil {
			if found.gamma = perChannel(scaled.In[1-i], found.x.Shape, channelsOf(found.x)); found.gamma != nil {
				return found
			}
		}
	}
	return nil
}

func (m *normalisation) takeTerms(terms []product, s *ir.Value) bool {
	rest := slices.DeleteFunc(slices.Clone(terms), func(p product) bool { return p.is(1, m.x, s) })
	others := len(rest)
	rest = slices.DeleteFunc(rest, func(p product) bool { return p.is(-1, m.mean, s) })
	switch {
	case others != len(terms)-1 || len(rest) != others-1:
		return false
	case len(rest) == 0:
		return true
	case len(rest[0].factors) == 1 && rest[0].number == 1:
		m.beta = perChannel(rest[0].factors[0], m.x.Shape, channelsOf(m.x))
	}
	return m.beta != nil
}

// batchNormOfRows matches a batch norm in training mode that has each row as a channel: [1,rows,columns,1].
func (r *rewriter) batchNormOfRows(n *ir.Node) []*ir.Node {
	op, shape := n.Kernel.Node, n.In[0].Shape
	isAll := func(v *ir.Value, want float64) bool {
		return v.Const != nil && !slices.ContainsFunc(floats(v), func(x float64) bool { return x != want })
	}
	if !op.Bool("is_training") || op.String("data_format") != "NCHW" || !r.onlyFirstUsed(n) ||
		!shape.Known() || shape.Len() == 0 || shape[0] != 1 || !isAll(n.In[1], 1) || !isAll(n.In[2], 0) {
		return nil
	}
	matrix := dense.Shape{shape[1], shape[2:].Len()}
	rows, normalised := r.newFloats(matrix), r.newFloats(matrix)
	m := normalisation{x: rows, epsilon: float64(op.Float("epsilon"))}
	return []*ir.Node{makeView(n, rows, n.In[0]), m.node(n, normalised), makeView(n, n.Out[0], normalised)}
}
