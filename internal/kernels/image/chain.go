package image

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// resizePadConvolve builds the ops that TensorFlow 1's graph optimiser left in networks for style transfer, as the
// chain of ops that they replaced. Each link takes the result so far and the next input.
func resizePadConvolve(r *ops.Registry) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		var chain []*ops.Kernel
		link := func(op string, attrs ops.Attrs) {
			attrs["T"] = n.In[0]
			node, err := ops.NewNode(n.Name, op, attrs.Encode())
			if n.Fail(err); err == nil {
				k, err := r.Build(node)
				n.Fail(err)
				chain = append(chain, k)
			}
		}
		if n.Op() == "FusedResizeAndPadConv2D" {
			if n.In[0] != dense.Float32 {
				n.Unsupported(n.In[0])
			}
			link("ResizeBilinear", ops.Attrs{"align_corners": n.Bool("resize_align_corners")})
		}
		link("MirrorPad", ops.Attrs{"mode": n.String("mode")})
		link("Conv2D", ops.Attrs{"strides": n.Ints("strides"), "padding": n.String("padding")})
		return ops.Kernel{
			AnyRank: true,
			Shape: func(s *ops.Shapes) error {
				in, err := s.Dims(0, 4)
				if err != nil {
					return err
				}
				filter, err := s.Dims(len(chain), 4)
				s.SetDims(0, in[0], dense.Unknown, dense.Unknown, filter[3])
				return err
			},
			Run: func(c *ops.Call) error {
				x := c.In[0]
				for i, k := range chain {
					results, err := ops.Eval(k, c.Env, c.Team, x, c.In[i+1])
					if err != nil {
						return err
					}
					x = results[0]
				}
				return c.Set(0, x)
			},
		}
	}
}
