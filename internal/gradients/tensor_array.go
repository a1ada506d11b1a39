package gradients

import (
	"context"
	"strconv"
	"sync/atomic"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
)

// A tensor array keeps its gradients in a second array, one for each backward pass. The gradient of a flow has no
// meaning, and only puts the writes to that array before the reads.
type passKey struct{}

var passes atomic.Int64

// newPass returns a scope for a backward pass, whose gradient arrays no other pass shares.
func newPass(s *eager.Scope) *eager.Scope {
	return s.WithContext(context.WithValue(s.Context(), passKey{}, passes.Add(1)))
}

func addTensorArrays(t table) {
	for _, version := range []string{"V2", "V3"} {
		// on runs an op on the gradient array. The last operand is a flow.
		on := func(c *Call, action string, operands ...eager.Operand) *eager.Handle {
			pass, _ := c.S.Context().Value(passKey{}).(int64)
			array := c.S.Execute(nil, "TensorArrayGrad"+version, []eager.Operand{c.In[0], operands[len(operands)-1]},
				eager.Attr{Name: "source", Value: "gradients_" + strconv.FormatInt(pass, 10)})[0]
			var attrs []eager.Attr
			if c.Node.Has("T") {
				attrs = append(attrs, eager.Attr{Name: "dtype", Value: engine.PublicAttr(c.Node, "T")})
			}
			return c.S.Execute(nil, "TensorArray"+action+version, append([]eager.Operand{array}, operands...),
				attrs...)[0]
		}
		for read, write := range map[string]string{"Read": "Write", "Gather": "Scatter"} {
			t.add("TensorArray"+read+version, func(c *Call) []*eager.Handle {
				return onlyFor(2, on(c, write, c.In[1], c.Up[0], c.In[2]))
			})
			t.add("TensorArray"+write+version, func(c *Call) []*eager.Handle {
				return append(onlyFor(2, on(c, read, c.In[1], c.Up[0])), c.Up[0])
			})
		}
		t.add("TensorArrayConcat"+version, func(c *Call) []*eager.Handle {
			return onlyFor(1, on(c, "Split", c.Up[0], c.Out[1], c.In[1]))
		})
		t.add("TensorArraySplit"+version, func(c *Call) []*eager.Handle {
			return []*eager.Handle{nil, on(c, "Concat", c.Up[0]), nil, c.Up[0]}
		})
	}
}
