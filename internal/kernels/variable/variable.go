// Package variable has the ops that make, read and update variables, both resources and references.
package variable

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
)

// Register adds the family's ops to r.
func Register(r *ops.Registry) {
	r.Add("VarHandleOp Variable VariableV2 TemporaryVariable", handle)
	r.Add("ReadVariableOp _ReadVariablesOp", read)
	r.Add("DestroyTemporaryVariable", destroyTemporary)
	r.Add("VarIsInitializedOp IsVariableInitialized", isInitialized)
	r.Add("VariableShape", variableShape)
	r.Add("DestroyResourceOp", destroy)
	r.Add("DisableCopyOnRead", disableCopyOnRead)
	r.Add("AssignVariableOp Assign", assign)
	r.Add("ResourceCountUpTo CountUpTo", countUpTo)
	r.Add("ResourceGather", gather)
	r.Add("ResourceGatherNd", gatherNd)
	r.Add("AssignAddVariableOp AssignSubVariableOp AssignAdd AssignSub", accumulate)
	r.Add("ResourceStridedSliceAssign StridedSliceAssign", assignSlice)
	for how := range strings.FieldsSeq("Update Add Sub Mul Div Min Max NdUpdate NdAdd NdSub NdMin NdMax") {
		r.Add("Scatter"+how+" ResourceScatter"+how, scatter)
	}
	registerOptimisers(r)
}

// operand returns the variable whose handle is input i.
func operand(c *ops.Call, i int) (*resource.Variable, error) {
	v, ok := c.In[i].Boxed().(*resource.Variable)
	if !ok {
		return nil, ops.Invalidf("input %d is not the handle of a variable", i)
	}
	return v, nil
}

// typedOperand is operand for a variable that must hold dtype.
func typedOperand(c *ops.Call, i int, dtype dense.DType) (*resource.Variable, error) {
	v, err := operand(c, i)
	if err != nil {
		return nil, err
	}
	return v, v.Expect(dtype)
}

// declaredShape is the shape that the variable in input i can be expected to have. A run goes by the value itself,
// so nothing is said while binding.
func declaredShape(s *ops.Shapes, i int) dense.Shape {
	if t := s.Peek(i); t != nil && !s.Binding() {
		if v, ok := t.Boxed().(*resource.Variable); ok {
			return v.Shape()
		}
	}
	return dense.AnyShape()
}

// writer returns the runner of an op that changes the variable of dtype in input 0. The forms for reference
// variables give the reference back.
func writer(dtype dense.DType, write func(c *ops.Call, v *resource.Variable) error) ops.Runner {
	return func(c *ops.Call) error {
		v, err := typedOperand(c, 0, dtype)
		if err != nil {
			return err
		}
		if len(c.Out) > 0 {
			dense.Data[any](c.Out[0])[0] = v
		}
		return c.Team.Persist(func() error { return write(c, v) })
	}
}
