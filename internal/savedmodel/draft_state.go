package savedmodel

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/table"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// capturedResource is a variable or a table as the main graph and the object graph have it.
type capturedResource struct {
	node    string
	object  int32
	content []*pb.ResourceHandleProto_DtypeAndShape
}

// storedResource is one whose content is in the checkpoint.
type storedResource struct {
	capturedResource
	tensors []storedTensor
	// read is the op that gives the tensors, and write the op that takes them.
	read, write access
}

type storedTensor struct {
	attribute, key string
	dtype          dense.DType
}

// access is an op whose first operand is a resource.
type access struct {
	op    string
	attrs ops.Attrs
}

// store puts in the checkpoint an attribute of the object at a path, whose names need no escaping.
func (d *drafter) store(path, attribute string, dtype dense.DType, value *dense.Constant) storedTensor {
	key := path + "/.ATTRIBUTES/" + attribute
	d.values[key] = value
	return storedTensor{attribute, key, dtype}
}

func (d *drafter) capture(handle *dense.Tensor) (c capturedResource, err error) {
	unsupported := status.Errorf(status.Unimplemented,
		"a signature uses a queue, a list or the like from outside it, and only variables and lookup tables can be saved")
	if handle.DType() != dense.Resource || handle.Len() != 1 {
		return c, unsupported
	}
	c, seen := d.captured[handle.Boxed()]
	if seen {
		return c, nil
	}
	recipe, err := table.RecipeOf(handle, d.env)
	switch v, isVariable := handle.Boxed().(*resource.Variable); {
	case isVariable:
		c, err = d.addVariable(v)
	case recipe != nil:
		c = d.addTable(recipe)
	case err == nil:
		err = unsupported
	}
	d.captured[handle.Boxed()] = c
	return c, err
}

func (d *drafter) addVariable(v *resource.Variable) (c capturedResource, err error) {
	item := d.nextItem(d.variables)
	value, _, err := v.Snapshot()
	if err != nil {
		return c, err
	}
	dtype, shape := pb.DataType(v.DType()), wire.EncodeShape(v.Shape())
	c.node = d.addNode(v.Name(), "VarHandleOp", ops.Attrs{"dtype": v.DType(), "shape": v.Shape(), "shared_name": ""})
	c.content = []*pb.ResourceHandleProto_DtypeAndShape{{Dtype: dtype, Shape: shape}}
	c.object = d.addObject(d.variables, item, &pb.SavedObject{Kind: &pb.SavedObject_Variable{Variable: &pb.SavedVariable{
		Name: c.node, Dtype: dtype, Shape: shape, Trainable: d.trainable(v),
	}}})
	if d.trainable(v) {
		d.link(d.trainables, d.nextItem(d.trainables), c.object)
	}
	attrs := ops.Attrs{"dtype": v.DType()}
	d.stored = append(d.stored, storedResource{
		c, []storedTensor{d.store("variables/"+item, "VARIABLE_VALUE", v.DType(), value)},
		access{"ReadVariableOp", attrs}, access{"AssignVariableOp", attrs},
	})
	return c, nil
}
