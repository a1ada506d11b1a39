package savedmodel

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/wire"
)

// The release of TensorFlow whose ops Tenon has, and the versions of its graphs.
const (
	writtenRelease     = "2.19.1"
	writtenProducer    = 2129
	writtenMinConsumer = 12
)

// Export is a signature to be saved. Its keys are sorted, and are those of the function's parameters and results.
type Export struct {
	Key             string
	Inputs, Outputs []string
	Function        *engine.Concrete
}

// drafter describes a model twice over the same functions and the same checkpoint: as a main graph with signatures,
// for sessions, and as a graph of objects, for Python.
type drafter struct {
	env       *ops.Env
	trainable func(*resource.Variable) bool

	meta     *pb.MetaGraphDef
	taken    map[string]bool // The names of the main graph's nodes.
	captured map[any]capturedResource
	values   map[string]*dense.Constant
	stored   []storedVariable
	inits    []string // Control edges to the nodes that fill tables.

	signatures, variables, trainables, tables int32 // The root's children.
}

// NewDraft takes over the exports' functions, and takes the present state of what they capture.
func NewDraft(exports []Export, env *ops.Env, trainable func(*resource.Variable) bool) (draft *Draft, err error) {
	defer ops.Recover(&err)
	d := &drafter{
		env: env, trainable: trainable,
		taken: map[string]bool{}, captured: map[any]capturedResource{}, values: map[string]*dense.Constant{},
		meta: &pb.MetaGraphDef{
			MetaInfoDef: &pb.MetaGraphDef_MetaInfoDef{
				Tags: []string{defaultTag}, TensorflowVersion: writtenRelease, StrippedDefaultAttrs: true,
			},
			GraphDef: &pb.GraphDef{
				Library:  new(pb.FunctionDefLibrary),
				Versions: &pb.VersionDef{Producer: writtenProducer, MinConsumer: writtenMinConsumer},
			},
			SignatureDef:   map[string]*pb.SignatureDef{},
			ObjectGraphDef: &pb.SavedObjectGraph{ConcreteFunctions: map[string]*pb.SavedConcreteFunction{}},
		},
	}
	d.addRoot()
	for _, e := range exports {
		if err := d.addSignature(e); err != nil {
			return nil, err
		}
	}
	d.addSaver()
	d.meta.SignatureDef[initOpSignature] = &pb.SignatureDef{Outputs: map[string]*pb.TensorInfo{
		initOpSignature: {Encoding: &pb.TensorInfo_Name{Name: d.addNode("init", "NoOp", nil, d.inits...)}},
	}}
	objects, err := proto.MarshalOptions{Deterministic: true}.Marshal(d.storedObjects())
	if err != nil {
		return nil, ops.Invalidf("%v", err)
	}
	d.values[objectGraphKey] = dense.Share(dense.Scalar(string(objects)))
	return &Draft{&pb.SavedModel{SavedModelSchemaVersion: 1, MetaGraphs: []*pb.MetaGraphDef{d.meta}}, d.values}, nil
}

// legalName returns a name as TensorFlow allows it for a node.
func legalName(name string) string {
	name = regexp.MustCompile(`[^A-Za-z0-9_.\-/]`).ReplaceAllString(name, "_")
	if name = strings.TrimLeft(name, "_-/"); strings.HasSuffix(name, "/") || name == "" {
		name += "unnamed"
	}
	return name
}

// addNode adds to the main graph a node with a name like the given one, and returns that.
func (d *drafter) addNode(name, op string, attrs ops.Attrs, inputs ...string) string {
	base := legalName(name)
	name = base
	for i := 1; d.taken[name]; i++ {
		name = fmt.Sprintf("%s_%d", base, i)
	}
	if _, shared := attrs["shared_name"]; shared {
		attrs["shared_name"] = name
	}
	d.taken[name] = true
	d.meta.GraphDef.Node = append(d.meta.GraphDef.Node,
		&pb.NodeDef{Name: name, Op: op, Input: inputs, Attr: attrs.Encode()})
	return name
}

func constantAttrs(t *dense.Tensor) ops.Attrs { return ops.Attrs{"value": t, "dtype": t.DType()} }

func (d *drafter) addCall(name string, f *pb.FunctionDef, inputs ...string) string {
	dtypes := func(args []*pb.OpDef_ArgDef) []dense.DType {
		list := make([]dense.DType, len(args))
		for i, arg := range args {
			list[i] = dense.DType(arg.GetType())
		}
		return list
	}
	signature := f.GetSignature()
	return d.addNode(name, "StatefulPartitionedCall", ops.Attrs{
		"f":   &pb.NameAttrList{Name: signature.GetName()},
		"Tin": dtypes(signature.GetInputArg()), "Tout": dtypes(signature.GetOutputArg()),
	}, inputs...)
}

func tensorInfo(name string, info ops.Info) *pb.TensorInfo {
	return &pb.TensorInfo{
		Encoding: &pb.TensorInfo_Name{Name: name}, Dtype: pb.DataType(info.DType), TensorShape: wire.EncodeShape(info.Shape),
	}
}

func (d *drafter) addSignature(e Export) error {
	f := e.Function
	countLoops(f.Library)
	def := &pb.SignatureDef{
		MethodName: "tensorflow/serving/predict", Inputs: map[string]*pb.TensorInfo{}, Outputs: map[string]*pb.TensorInfo{},
	}
	var inputs []string
	var bound []int32
	f.Def.ArgAttr = map[uint32]*pb.FunctionDef_ArgAttrs{}
	for i, key := range e.Inputs {
		info := f.In[i]
		inputs = append(inputs, d.addNode(e.Key+"_"+key, "Placeholder",
			ops.Attrs{"dtype": info.DType, "shape": info.Shape}))
		def.Inputs[key] = tensorInfo(inputs[i]+":0", info)
		f.Def.ArgAttr[uint32(i)] = &pb.FunctionDef_ArgAttrs{
			Attr: ops.Attrs{"_output_shapes": []dense.Shape{info.Shape}, "_user_specified_name": key}.Encode(),
		}
	}
	for _, handle := range f.Captures {
		c, err := d.capture(handle)
		if err != nil {
			return err
		}
		f.Def.Signature.InputArg[len(inputs)].HandleData = c.content
		inputs, bound = append(inputs, c.node), append(bound, c.object)
	}
	call := d.addCall(e.Key+"_call", f.Def, inputs...)
	for i, key := range e.Outputs {
		def.Outputs[key] = tensorInfo(fmt.Sprintf("%s:%d", call, i), f.Out[i])
	}
	d.meta.SignatureDef[e.Key] = def
	d.meta.GraphDef.Library.Function = append(d.meta.GraphDef.Library.Function, f.Library...)
	d.addFunctionObject(d.signatures, e.Key, f.Def, bound, e.Inputs, specDict(e.Inputs, f.In),
		specDict(e.Outputs, f.Out))
	return nil
}

// addSaver adds the ops with which a session restores the variables, and saves them again.
func (d *drafter) addSaver() {
	prefix := d.addNode("saver_filename", "Placeholder", ops.Attrs{"dtype": dense.String, "shape": dense.Shape{}})
	var assigns, saves []string
	if len(d.stored) > 0 {
		var keys, reads []string
		var dtypes []dense.DType
		for _, v := range d.stored {
			keys, dtypes = append(keys, v.key), append(dtypes, v.dtype)
			reads = append(reads, d.addNode("save/read", "ReadVariableOp", ops.Attrs{"dtype": v.dtype}, v.node))
		}
		head := []string{
			prefix, d.addNode("save/keys", "Const", constantAttrs(dense.Vector(keys...))),
			d.addNode("save/slices", "Const", constantAttrs(dense.Vector(make([]string, len(keys))...))),
		}
		saves = []string{"^" + d.addNode("save/write", "SaveV2", ops.Attrs{"dtypes": dtypes},
			slices.Concat(head, reads)...)}
		restore := d.addNode("save/restore", "RestoreV2", ops.Attrs{"dtypes": dtypes}, head...)
		for i, v := range d.stored {
			value := fmt.Sprintf("%s:%d", restore, i)
			assigns = append(assigns,
				"^"+d.addNode("save/assign", "AssignVariableOp", ops.Attrs{"dtype": v.dtype}, v.node, value))
		}
	}
	saved := d.addNode("save/saved", "Identity", ops.Attrs{"T": dense.String}, append([]string{prefix}, saves...)...)
	d.meta.SaverDef = &pb.SaverDef{
		FilenameTensorName: prefix + ":0", SaveTensorName: saved + ":0", Version: pb.SaverDef_V2,
		RestoreOpName: d.addNode("save/restore_all", "NoOp", nil, assigns...),
	}
}
