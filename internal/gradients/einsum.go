package gradients

import (
	"strings"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

// subscript has a letter for each axis of a tensor, and at most one dot for those that an ellipsis stands for.
type subscript string

func (sub subscript) has(label rune) bool { return strings.ContainsRune(string(sub), label) }

func (sub subscript) String() string { return strings.Replace(string(sub), ".", "...", 1) }

// axisOf counts from the end for a label that comes after the ellipsis.
func (sub subscript) axisOf(label rune) int {
	at := strings.IndexRune(string(sub), label)
	if sub[:at].has('.') {
		return at - len(sub)
	}
	return at
}

// ellipsisOf returns the static sizes of those axes of h that the ellipsis stands for.
func (sub subscript) ellipsisOf(h *eager.Handle) dense.Shape {
	at, shape := strings.IndexByte(string(sub), '.'), staticShape(h)
	switch {
	case at < 0:
		return nil
	case !shape.HasRank():
		return shape
	}
	return shape[at : len(shape)-(len(sub)-at-1)]
}

func addEinsum(t table) {
	t.add("Einsum", func(c *Call) []*eager.Handle {
		equation := strings.NewReplacer("...", ".", " ", "", "->", ",").Replace(c.Node.String("equation"))
		var subs []subscript
		for text := range strings.SplitSeq(equation, ",") {
			subs = append(subs, subscript(text))
		}
		results := make([]*eager.Handle, len(c.In))
		for i := range c.In {
			if c.Wanted[i] {
				results[i] = einsumGradient(c, subs, i)
			}
		}
		return results
	})
}

// einsumGradient trades the places of the result and of operand i in the equation. The subscripts are those of the
// operands and then of the result.
func einsumGradient(c *Call, subs []subscript, i int) *eager.Handle {
	s, x, own := c.S, c.In[i], subs[i]
	g, ofG := c.Up[0], subs[len(c.In)]
	var other subscript
	if len(c.In) == 2 {
		other = subs[1-i]
	}
	// A label that x alone has was summed over, so the gradient is repeated along it.
	for _, label := range own {
		if label != '.' && !ofG.has(label) && !other.has(label) {
			sizes := joined(s, vectorOf(s, sizeOf(s, x, own.axisOf(label))), shapeOf(s, g))
			g, ofG = raw.BroadcastTo(s, g, sizes), subscript(label)+ofG
		}
	}
	if len(c.In) == 1 {
		return einsum(s, own, []subscript{ofG}, g)
	}
	contract := func(result subscript) *eager.Handle {
		return einsum(s, result, []subscript{ofG, other}, g, conjugate(s, c.In[1-i]))
	}
	batch, otherBatch := own.ellipsisOf(x), other.ellipsisOf(c.In[1-i])
	stretched, _, isStatic := stretchedAxes(batch, otherBatch)
	if !other.has('.') || isStatic && len(stretched) == 0 {
		return contract(own)
	}
	// With the ellipsis in front, its axes line up as those of any broadcast do.
	front := "." + subscript(strings.Replace(string(own), ".", "", 1))
	if front == own || !own.has('.') {
		return sumDown(s, contract(front), x, batch, otherBatch)
	}
	if !isStatic {
		x = einsum(s, front, []subscript{own}, x)
	}
	return einsum(s, own, []subscript{front}, sumDown(s, contract(front), x, batch, otherBatch))
}

func einsum(s *eager.Scope, result subscript, subs []subscript, operands ...*eager.Handle) *eager.Handle {
	equation := subs[0].String()
	if len(subs) > 1 {
		equation += "," + subs[1].String()
	}
	return raw.Einsum(s, operands, equation+"->"+result.String())
}
