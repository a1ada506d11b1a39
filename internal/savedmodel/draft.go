package savedmodel

import (
	"fmt"
	"regexp"
	"strings"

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

// Export is a signature to be saved. Its keys are those of the function's parameters and results, which are in the
// order in which Python passes them: inputs as [InputOrder] gives them, and outputs sorted.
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
	stored   []storedResource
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
	objects, err := d.storedObjects()
	if err != nil {
		return nil, err
	}
	d.values[objectGraphKey] = dense.Share(dense.Scalar(objects))
	d.addSaver(objects)
	d.meta.SignatureDef[initOpSignature] = &pb.SignatureDef{Outputs: map[string]*pb.TensorInfo{
		initOpSignature: {Encoding: &pb.TensorInfo_Name{Name: d.addNode("init", "NoOp", nil, d.inits...)}},
	}}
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
	names := pythonNames(e.Inputs)
	var inputs, keywords []string
	var bound []int32
	f.Def.ArgAttr = map[uint32]*pb.FunctionDef_ArgAttrs{}
	for i, key := range e.Inputs {
		info := f.In[i]
		keywords = append(keywords, names[key])
		inputs = append(inputs, d.addNode(e.Key+"_"+key, "Placeholder",
			ops.Attrs{"dtype": info.DType, "shape": info.Shape}))
		def.Inputs[key] = tensorInfo(inputs[i]+":0", info)
		f.Def.ArgAttr[uint32(i)] = &pb.FunctionDef_ArgAttrs{
			Attr: ops.Attrs{"_output_shapes": []dense.Shape{info.Shape}, "_user_specified_name": names[key]}.Encode(),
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
	d.link(d.signatures, e.Key,
		d.addFunctionObject(f.Def, bound, keywords, tuple(tuple(), specDict(keywords, f.In)), specDict(e.Outputs, f.Out)))
	return nil
}
