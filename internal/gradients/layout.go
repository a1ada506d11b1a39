package gradients

import (
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

// undoneBy makes the rule of an op whose transpose is another with the same attributes and further operands.
func undoneBy(op string) Rule {
	return only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		operands := []eager.Operand{g}
		for _, h := range c.In[1:] {
			operands = append(operands, h)
		}
		return c.sibling(op, operands...)
	})
}

// addLayouts adds the ops that move or repeat elements.
func addLayouts(t table) {
	t.add("Reshape Squeeze", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return reshapeLike(c.S, g, c.In[0])
	}))
	t.add("ExpandDims", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		if axis, ok := staticInts(c.In[1]); ok && !reshapesAlone(staticShape(c.In[0])) {
			return executeWith(c.S, "Squeeze", "squeeze_dims", axis, g)
		}
		return reshapeLike(c.S, g, c.In[0])
	}))
	t.add("Transpose ConjugateTranspose", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return execute(c.S, c.Node.Op(), g, raw.InvertPermutation(c.S, frontAxes(c.S, c.In[1], c.In[0])))
	}))
	for _, op := range []string{"Reverse", "ReverseV2", "ReverseSequence", "MatrixBandPart"} {
		t.add(op, undoneBy(op))
	}
	for op, inverse := range map[string]string{
		"SpaceToBatch": "BatchToSpace", "SpaceToBatchND": "BatchToSpaceND", "SpaceToDepth": "DepthToSpace",
		"MirrorPad": "MirrorPadGrad", "Diag": "DiagPart",
	} {
		t.add(op, undoneBy(inverse))
		t.add(inverse, undoneBy(op))
	}
	t.add("Roll", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return raw.Roll(c.S, g, raw.Neg(c.S, c.In[1]), c.In[2])
	}))
	t.add("Fill", only(1, func(c *Call, g *eager.Handle) *eager.Handle {
		return reshapeLike(c.S, sumOver(c.S, g, axesOf(c.S, g), false), c.In[1])
	}))
	t.add("BroadcastTo", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return unbroadcast(c.S, g, c.In[0], c.Out[0])
	}))
	t.add("Tile", only(0, tileGradient))
	t.add("CheckNumerics CheckNumericsV2", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return executeWith(c.S, c.Node.Op(), "message", "the gradient of: "+c.Node.String("message"), g)
	}))
}

// tileGradient splits each axis into the copy and the place in it, and sums over the copies.
func tileGradient(c *Call, g *eager.Handle) *eager.Handle {
	s, x, shape := c.S, c.In[0], staticShape(c.In[0])
	multiples, ok := staticInts(c.In[1])
	if !ok || !shape.Known() {
		pairs := executeWith(s, "Pack", "axis", 1, []eager.Operand{castTo(s, c.In[1], dense.Int32), shapeOf(s, x)})
		copies := raw.Mul(s, axesOf(s, x), 2)
		return reshapeLike(s, sumOver(s, raw.Reshape(s, g, flattened(s, pairs)), copies, false), x)
	}
	if !slices.ContainsFunc(multiples, func(n int) bool { return n != 1 }) {
		return g
	}
	var split, copies []int
	for axis, n := range multiples {
		if n != 1 {
			split, copies = append(split, n), append(copies, len(split))
		}
		split = append(split, shape[axis])
	}
	return sumOver(s, raw.Reshape(s, g, split), copies, false)
}
