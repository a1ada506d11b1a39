package savedmodel

import (
	"fmt"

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

type storedVariable struct {
	capturedResource
	key   string
	dtype dense.DType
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
	key := "variables/" + item + "/.ATTRIBUTES/VARIABLE_VALUE"
	if d.values[key], _, err = v.Snapshot(); err != nil {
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
	d.stored = append(d.stored, storedVariable{c, key, v.DType()})
	return c, nil
}

// addTable puts a table's content in the function that initialises it, so that the model needs no asset.
func (d *drafter) addTable(r *table.Recipe) (c capturedResource) {
	item := d.nextItem(d.tables)
	var operands []string
	for _, t := range r.Operands {
		operands = append(operands, d.addNode("table_"+item+"/marker", "Const", constantAttrs(t)))
	}
	r.Attrs["shared_name"] = ""
	c.node = d.addNode("table_"+item, r.Op, r.Attrs, operands...)
	c.object = d.addObject(d.tables, item,
		&pb.SavedObject{Kind: &pb.SavedObject_Resource{Resource: new(pb.SavedResource)}})

	handle := []*pb.OpDef_ArgDef{{Name: "handle", Type: pb.DataType_DT_RESOURCE}}
	create := d.addFunction("create_table_"+item,
		&pb.NodeDef{Name: "table", Op: r.Op, Attr: r.Attrs.Encode()}, r.Operands...)
	create.Signature.OutputArg, create.Ret = handle, map[string]string{"handle": "table:table_handle:0"}
	d.addFunctionObject(c.object, "_create_resource", create, nil, nil, specDict(nil, nil),
		tensorSpec("", ops.Info{DType: dense.Resource}))

	fill := d.addFunction("fill_table_"+item, &pb.NodeDef{
		Name: "import", Op: "LookupTableImportV2", Input: []string{"handle"},
		Attr: ops.Attrs{"Tin": r.Keys.DType(), "Tout": r.Values.DType()}.Encode(),
	}, r.Keys, r.Values)
	fill.Signature.InputArg, fill.Signature.ControlOutput = handle, []string{"import"}
	fill.ControlRet = map[string]string{"import": "import"}
	d.addFunctionObject(c.object, "_initialize", fill, []int32{c.object}, nil, specDict(nil, nil), tuple())
	d.inits = append(d.inits, "^"+d.addCall(c.node+"/fill", fill, c.node))
	return c
}

// addFunction adds a function of one stateful node, whose last inputs are constants. It hides their shapes, since
// TensorFlow's shape rule for an import refuses the buckets that a dense table exports.
func (d *drafter) addFunction(name string, node *pb.NodeDef, constants ...*dense.Tensor) *pb.FunctionDef {
	f := &pb.FunctionDef{Signature: &pb.OpDef{Name: name, IsStateful: true}}
	for i, t := range constants {
		constant := &pb.NodeDef{Name: fmt.Sprintf("constant_%d", i), Op: "Const", Attr: constantAttrs(t).Encode()}
		veiled := &pb.NodeDef{
			Name: fmt.Sprintf("operand_%d", i), Op: "PlaceholderWithDefault", Input: []string{constant.GetName() + ":output:0"},
			Attr: ops.Attrs{"dtype": t.DType(), "shape": dense.AnyShape()}.Encode(),
		}
		f.NodeDef, node.Input = append(f.NodeDef, constant, veiled), append(node.Input, veiled.GetName()+":output:0")
	}
	f.NodeDef = append(f.NodeDef, node)
	d.meta.GraphDef.Library.Function = append(d.meta.GraphDef.Library.Function, f)
	return f
}
