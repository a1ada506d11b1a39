package savedmodel

import (
	"fmt"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/table"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// addTable puts a fixed table's content in the function that initialises it, so that the model needs no asset.
// A mutable table's goes to the checkpoint, so that whoever loads and changes it can save it again.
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

	create := d.addFunction("create_table_" + item)
	addStep(create, access{r.Op, r.Attrs}, addConstants(create, r.Operands...)...)
	addResult(create, "handle", dense.Resource, "step:table_handle:0")
	d.link(c.object, "_create_resource",
		d.addFunctionObject(create, nil, nil, positional(), tensorSpec("", ops.Info{DType: dense.Resource})))

	write := access{"LookupTableImportV2", ops.Attrs{"Tin": r.Keys.DType(), "Tout": r.Values.DType()}}
	fill := d.addFunction("fill_table_"+item, parameter("handle", dense.Resource))
	done := addDone(fill)
	if r.Op == "HashTableV2" {
		addStep(fill, write, append([]string{"handle"}, addConstants(fill, r.Keys, r.Values)...)...)
		d.inits = append(d.inits, "^"+d.addCall(c.node+"/fill", fill, c.node))
	} else {
		d.storeTable(c, item, r, write)
	}
	d.link(c.object, "_initialize", d.addFunctionObject(fill, []int32{c.object}, nil, positional(), done))
	return c
}

// storeTable puts a table's content in the checkpoint, and adds the functions with which Python saves and restores it.
func (d *drafter) storeTable(c capturedResource, item string, r *table.Recipe, write access) {
	key, value := r.Keys.DType(), r.Values.DType()
	read := access{"LookupTableExportV2", ops.Attrs{"Tkeys": key, "Tvalues": value}}
	d.stored = append(d.stored, storedResource{c, []storedTensor{
		d.store("tables/"+item, "keys", key, dense.Share(r.Keys)),
		d.store("tables/"+item, "values", value, dense.Share(r.Values)),
	}, read, write})

	names, bound := []string{"keys", "values"}, []int32{c.object}
	content := specDict(names, []ops.Info{{DType: key, Shape: dense.AnyShape()}, {DType: value, Shape: dense.AnyShape()}})
	save := d.addFunction("save_table_"+item, parameter("handle", dense.Resource))
	addStep(save, read, "handle")
	addResult(save, "keys", key, "step:keys:0")
	addResult(save, "values", value, "step:values:0")
	restore := d.addFunction("restore_table_"+item,
		parameter("keys", key), parameter("values", value), parameter("handle", dense.Resource))
	addStep(restore, write, "handle", "keys", "values")
	d.meta.GetObjectGraphDef().GetNodes()[c.object].SaveableObjects = map[string]*pb.SaveableObject{".TENSORS": {
		SaveFunction:    d.addFunctionObject(save, bound, nil, positional(), content),
		RestoreFunction: d.addFunctionObject(restore, bound, names, positional(content), addDone(restore)),
	}}
}

// positional returns the input signature of a function that takes nothing by keyword.
func positional(arguments ...*pb.StructuredValue) *pb.StructuredValue {
	return tuple(tuple(arguments...), specDict(nil, nil))
}

func parameter(name string, dtype dense.DType) *pb.OpDef_ArgDef {
	return &pb.OpDef_ArgDef{Name: name, Type: pb.DataType(dtype)}
}

func (d *drafter) addFunction(name string, parameters ...*pb.OpDef_ArgDef) *pb.FunctionDef {
	f := &pb.FunctionDef{Signature: &pb.OpDef{Name: name, InputArg: parameters, IsStateful: true}, Ret: map[string]string{}}
	d.meta.GraphDef.Library.Function = append(d.meta.GraphDef.Library.Function, f)
	return f
}

// addStep gives a function its one stateful node, "step", which runs at every call.
func addStep(f *pb.FunctionDef, a access, inputs ...string) {
	f.NodeDef = append(f.NodeDef, &pb.NodeDef{Name: "step", Op: a.op, Attr: a.attrs.Encode(), Input: inputs})
	f.Signature.ControlOutput, f.ControlRet = []string{"step"}, map[string]string{"step": "step"}
}

func addResult(f *pb.FunctionDef, name string, dtype dense.DType, tensor string) {
	f.Signature.OutputArg, f.Ret[name] = append(f.Signature.OutputArg, parameter(name, dtype)), tensor
}

// addDone gives a function a result that means nothing, and returns its spec. When Python builds a graph, it has
// only a call's result to make the call run.
func addDone(f *pb.FunctionDef) *pb.StructuredValue {
	f.NodeDef = append(f.NodeDef, &pb.NodeDef{Name: "one", Op: "Const", Attr: constantAttrs(dense.Scalar[int32](1)).Encode()})
	addResult(f, "done", dense.Int32, "one:output:0")
	return tensorSpec("", ops.Info{DType: dense.Int32})
}

// addConstants adds nodes for the tensors to a function, and returns their results.
func addConstants(f *pb.FunctionDef, tensors ...*dense.Tensor) (results []string) {
	for i, t := range tensors {
		name := fmt.Sprintf("constant_%d", i)
		f.NodeDef = append(f.NodeDef, &pb.NodeDef{Name: name, Op: "Const", Attr: constantAttrs(t).Encode()})
		results = append(results, name+":output:0")
	}
	return results
}
