package savedmodel

import (
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
)

// objectGraphKey is where a checkpoint keeps its TrackableObjectGraph.
const objectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH"

func userObject(identifier string) *pb.SavedObject {
	return &pb.SavedObject{Kind: &pb.SavedObject_UserObject{UserObject: &pb.SavedUserObject{
		Identifier: identifier, Version: &pb.VersionDef{Producer: 1, MinConsumer: 1},
	}}}
}

func (d *drafter) addRoot() {
	const root, list = 0, "trackable_list_wrapper"
	d.meta.ObjectGraphDef.Nodes = []*pb.SavedObject{userObject("_generic_user_object")}
	d.variables = d.addObject(root, "variables", userObject(list))
	d.trainables = d.addObject(root, "trainable_variables", userObject(list))
	d.tables = d.addObject(root, "tables", userObject(list))
	d.signatures = d.addObject(root, "signatures", userObject("signature_map"))
}

func (d *drafter) addUnlinked(object *pb.SavedObject) int32 {
	g := d.meta.GetObjectGraphDef()
	g.Nodes = append(g.Nodes, object)
	return int32(len(g.Nodes) - 1)
}

func (d *drafter) addObject(parent int32, name string, object *pb.SavedObject) int32 {
	id := d.addUnlinked(object)
	d.link(parent, name, id)
	return id
}

func (d *drafter) link(parent int32, name string, child int32) {
	node := d.meta.GetObjectGraphDef().GetNodes()[parent]
	node.Children = append(node.Children,
		&pb.TrackableObjectGraph_TrackableObject_ObjectReference{NodeId: child, LocalName: name})
}

// nextItem returns the name that a list's next child must have.
func (d *drafter) nextItem(list int32) string {
	return strconv.Itoa(len(d.meta.GetObjectGraphDef().GetNodes()[list].GetChildren()))
}

func tuple(items ...*pb.StructuredValue) *pb.StructuredValue {
	return &pb.StructuredValue{Kind: &pb.StructuredValue_TupleValue{TupleValue: &pb.TupleValue{Values: items}}}
}

func tensorSpec(name string, info ops.Info) *pb.StructuredValue {
	return &pb.StructuredValue{Kind: &pb.StructuredValue_TensorSpecValue{TensorSpecValue: &pb.TensorSpecProto{
		Name: name, Dtype: pb.DataType(info.DType), Shape: wire.EncodeShape(info.Shape),
	}}}
}

func specDict(keys []string, infos []ops.Info) *pb.StructuredValue {
	fields := make(map[string]*pb.StructuredValue, len(keys))
	for i, key := range keys {
		fields[key] = tensorSpec(key, infos[i])
	}
	return &pb.StructuredValue{Kind: &pb.StructuredValue_DictValue{DictValue: &pb.DictValue{Fields: fields}}}
}

// addFunctionObject lets Python call a function. bound are the objects that are its last arguments, keywords name the
// others, and in is a tuple of the positional arguments and the named ones.
func (d *drafter) addFunctionObject(f *pb.FunctionDef, bound []int32, keywords []string, in, out *pb.StructuredValue,
) int32 {
	function := f.GetSignature().GetName()
	d.meta.ObjectGraphDef.ConcreteFunctions[function] = &pb.SavedConcreteFunction{
		BoundInputs: bound, CanonicalizedInputSignature: in, OutputSignature: out,
	}
	bare := &pb.SavedBareConcreteFunction{ConcreteFunctionName: function, ArgumentKeywords: keywords}
	if len(keywords) == 1 { // As in TensorFlow's own signatures, a lone input needs no keyword.
		bare.AllowedPositionalArguments = 1
	}
	return d.addUnlinked(&pb.SavedObject{Kind: &pb.SavedObject_BareConcreteFunction{BareConcreteFunction: bare}})
}

// storedObjects returns the checkpoint's twin of the object graph, encoded. It gives each stored tensor its key.
func (d *drafter) storedObjects() (string, error) {
	g := new(pb.TrackableObjectGraph)
	for _, node := range d.meta.GetObjectGraphDef().GetNodes() {
		g.Nodes = append(g.Nodes, &pb.TrackableObjectGraph_TrackableObject{Children: node.GetChildren()})
	}
	for _, r := range d.stored {
		for _, t := range r.tensors {
			g.Nodes[r.object].Attributes = append(g.Nodes[r.object].Attributes,
				&pb.TrackableObjectGraph_TrackableObject_SerializedTensor{
					Name: t.attribute, FullName: r.node, CheckpointKey: t.key,
				})
		}
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(g)
	if err != nil {
		return "", ops.Invalidf("%v", err)
	}
	return string(encoded), nil
}
