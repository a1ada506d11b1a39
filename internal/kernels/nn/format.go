package nn

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// formatsOf returns a node's two orders of the same 4 or 5 axes.
func formatsOf(n *ops.Node) (src, dst string) {
	src, dst = n.String("src_format"), n.String("dst_format")
	valid := len(src) == len(dst) && (len(src) == 4 || len(src) == 5)
	for i := range len(src) {
		valid = valid && strings.Count(src, src[i:i+1]) == 1 && strings.Contains(dst, src[i:i+1])
	}
	if !valid {
		n.Invalidf("src_format and dst_format must be orders of the same 4 or 5 letters, and are %q and %q", src, dst)
	}
	return src, dst
}

// mapAxes tells where axes of one format are in the other.
func mapAxes(n *ops.Node) ops.Kernel {
	src, dst := formatsOf(n)
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, Run: func(c *ops.Call) error {
		for i := range c.In[0].Len() {
			axis, err := ops.Axis(c.In[0].Int(i), len(src))
			if err != nil {
				return err
			}
			c.Out[0].SetInt(i, strings.IndexByte(dst, src[axis]))
		}
		return nil
	}}
}

// permuteByFormat reorders a number or a pair for each axis, or for each spatial one.
func permuteByFormat(n *ops.Node) ops.Kernel {
	src, dst := formatsOf(n)
	spatial := strings.NewReplacer("N", "", "C", "")
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in, src, dst := s.In(0), src, dst
		if s.Set(0, in); len(in) > 0 && in[0] == len(src)-2 {
			src, dst = spatial.Replace(src), spatial.Replace(dst)
		}
		if !in.Compatible(dense.Shape{len(src)}) && !in.Compatible(dense.Shape{len(src), 2}) {
			return ops.Invalidf("x must have a number or a pair for each axis of %s, and has the shape %v", src, in)
		}
		if s.Binding() {
			s.Bind(func(c *ops.Call) error {
				for i := range len(src) { // The rank is also the width of a row.
					dense.Copy(c.Out[0], strings.IndexByte(dst, src[i])*len(in), c.In[0], i*len(in), len(in))
				}
				return nil
			})
		}
		return nil
	}}
}
