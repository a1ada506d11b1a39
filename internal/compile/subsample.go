package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
)

// sampling is a set of nodes that read single pixels of one image, from the first on, at the same strides.
type sampling struct {
	strides [2]int
	readers []*ir.Node
}

// pushSubsampling stops a convolution from computing pixels that all its readers step over. It then has their strides
// itself, and so may pass them on.
func pushSubsampling(r *rewriter, block []*ir.Node) []*ir.Node {
	samplings, replaced := map[*ir.Value]*sampling{}, map[*ir.Node][]*ir.Node{}
	for _, n := range slices.Backward(block) {
		if !isFloat32(n) {
			continue
		}
		nodes := []*ir.Node{n}
		if s := samplings[n.Out[0]]; s != nil && len(s.readers) == r.uses[n.Out[0].ID] {
			if replaced[n] = r.subsample(n, s); replaced[n] != nil {
				nodes = replaced[n]
			}
		}
		for _, m := range nodes {
			strides, ok := r.samples(m)
			if !ok || strides == [2]int{1, 1} {
				continue
			}
			if samplings[m.In[0]] == nil {
				samplings[m.In[0]] = &sampling{strides: strides}
			}
			if s := samplings[m.In[0]]; s.strides == strides {
				s.readers = append(s.readers, m)
			}
		}
	}
	return each(func(_ *rewriter, n *ir.Node) []*ir.Node { return replaced[n] })(r, block)
}

// samples returns the strides of a node that can be part of a sampling.
func (r *rewriter) samples(n *ir.Node) (strides [2]int, ok bool) {
	if op := n.Kernel.Node; n.Op == "MaxPool" && op.String("data_format") == "NHWC" &&
		op.String("padding") != "EXPLICIT" && slices.Equal(op.Ints("ksize"), []int{1, 1, 1, 1}) {
		all := op.Ints("strides")
		return [2]int(all[1:]), all[0] == 1 && all[3] == 1
	}
	if len(n.In) < 2 || n.In[1].Shape.Rank() != 4 || n.In[1].Shape[:2].Len() != 1 {
		return strides, false
	}
	c := r.convolutionOf(n)
	if c == nil {
		return strides, false
	}
	return [2]int{c.H.Stride, c.W.Stride},
		c.H.Pad == 0 && c.W.Pad == 0 && c.H.Out == (c.H.In-1)/c.H.Stride+1 && c.W.Out == (c.W.In-1)/c.W.Stride+1
}

// subsample returns the nodes that take n's place, and makes its readers read all of their result. It returns nil, and
// changes nothing, if n can't leave pixels out.
func (r *rewriter) subsample(n *ir.Node, s *sampling) []*ir.Node {
	c := r.convolutionOf(n)
	if c == nil {
		return nil
	}
	var nodes []*ir.Node
	in := slices.Clone(n.In)
	if residual := &in[len(in)-1]; c.Epilogue.Residual {
		pool := r.makeOp(n, "MaxPool", ops.Attrs{
			"ksize": []int{1, 1, 1, 1}, "strides": []int{1, s.strides[0], s.strides[1], 1}, "padding": "VALID",
		}, *residual)
		if pool == nil || !(*residual).Shape.Equal(n.Out[0].Shape) {
			return nil
		}
		nodes, *residual = append(nodes, pool), pool.Out[0]
	}
	c.H.Out, c.H.Stride = (c.H.Out-1)/s.strides[0]+1, c.H.Stride*s.strides[0]
	c.W.Out, c.W.Stride = (c.W.Out-1)/s.strides[1]+1, c.W.Stride*s.strides[1]
	strided := r.remake(c, in)
	if strided == nil {
		return nil
	}
	for _, reader := range s.readers {
		out := reader.Out[0]
		if c := r.convolutionOf(reader); c == nil {
			*reader = *makeView(reader, out, strided.Out[0])
		} else {
			c.H.In, c.H.Stride, c.W.In, c.W.Stride = c.H.Out, 1, c.W.Out, 1
			dense := r.remake(c, slices.Concat(strided.Out, reader.In[1:]))
			*reader, r.fusions[reader] = *dense, r.fusions[dense]
		}
		reader.Out, out.Node = []*ir.Value{out}, reader
	}
	return append(nodes, strided)
}
