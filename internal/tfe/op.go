package tfe

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Op is an op or a call as far as it has been described. Nothing keeps its slices.
type Op struct {
	Name []byte
	// Attrs is a serialized NameAttrList without a name: a form that is cheap to build, and serves as a key.
	Attrs  []byte
	Inputs []*engine.Handle
	Groups []Group
}

// Group is an input, or a list of them, as it was added.
type Group struct {
	Len int32 // Single for no list.
	// After is how long Op.Attrs was then. An attribute keeps its first value, be that set or inferred.
	After uint32
}

// Single is the length of an input that was not given in a list.
const Single = -1

// appendKey appends all that decides the op's kernel.
func (o *Op) appendKey(key []byte) []byte {
	key = append(append(key, o.Name...), 0)
	key = binary.AppendUvarint(key, uint64(len(o.Groups)))
	for _, g := range o.Groups {
		key = binary.LittleEndian.AppendUint64(key, uint64(g.Len)<<32|uint64(g.After))
	}
	for _, h := range o.Inputs {
		key = append(key, byte(h.DType()))
	}
	return append(key, o.Attrs...)
}

func (o *Op) dtypes() []dense.DType {
	dtypes := make([]dense.DType, len(o.Inputs))
	for i, h := range o.Inputs {
		dtypes[i] = h.DType()
	}
	return dtypes
}

// Signature returns that of an op, or of one of c's functions.
func (c *Context) Signature(name string) (*pb.OpDef, error) {
	if def, ok := catalog.Lookup(name); ok {
		return def, nil
	}
	if f := c.Function(name); f != nil {
		return f.GetSignature(), nil
	}
	return nil, status.Errorf(status.NotFound, "there is no op %q, and the context has no function of that name", name)
}

// Describe returns an op's signature, and the attributes that were set or follow from its inputs so far.
func (c *Context) Describe(o *Op) (*pb.OpDef, map[string]*pb.AttrValue, error) {
	def, err := c.Signature(string(o.Name))
	if err != nil {
		return nil, nil, err
	}
	attrs := map[string]*pb.AttrValue{}
	set := func(name string, value any) {
		if name != "" && attrs[name] == nil {
			attrs[name] = ops.Attr(value)
		}
	}
	read := 0
	readUpTo := func(end int) {
		var given pb.NameAttrList
		err = cmp.Or(err, proto.Unmarshal(slices.Clone(o.Attrs[read:end]), &given))
		for name, value := range given.GetAttr() {
			set(name, value)
		}
		read = end
	}
	rest := o.dtypes()
	for i, arg := range def.GetInputArg() {
		// Once a list comes one tensor at a time, only its attributes can tell where it ends.
		if i == len(o.Groups) || isList(arg) != (o.Groups[i].Len != Single) {
			break
		}
		readUpTo(int(o.Groups[i].After))
		own := rest[:max(o.Groups[i].Len, -o.Groups[i].Len)]
		rest = rest[len(own):]
		set(arg.GetNumberAttr(), len(own))
		set(arg.GetTypeListAttr(), own)
		if len(own) > 0 && !arg.GetIsRef() {
			set(arg.GetTypeAttr(), own[0])
		}
	}
	if readUpTo(len(o.Attrs)); err != nil {
		return nil, nil, ops.Invalidf("the attributes of %s are malformed: %w", def.GetName(), err)
	}
	return def, attrs, nil
}

func isList(arg *pb.OpDef_ArgDef) bool { return arg.GetNumberAttr()+arg.GetTypeListAttr() != "" }

// AttrDef returns the declaration of an attribute of an op or a function.
func (c *Context) AttrDef(op, name string) (*pb.OpDef_AttrDef, error) {
	def, err := c.Signature(op)
	if err != nil {
		return nil, err
	}
	for _, attr := range def.GetAttr() {
		if attr.GetName() == name {
			return attr, nil
		}
	}
	return nil, ops.Invalidf("%s has no attribute %q", op, name)
}

// ArgLen returns how many tensors a name stands for among an op's inputs or outputs, which side selects.
func (c *Context) ArgLen(o *Op, side func(*pb.OpDef) []*pb.OpDef_ArgDef, name string) (int, error) {
	def, attrs, err := c.Describe(o)
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(side(def), func(arg *pb.OpDef_ArgDef) bool { return arg.GetName() == name })
	if i < 0 {
		return 0, ops.Invalidf("%s has no argument %q on that side", def.GetName(), name)
	}
	arg := side(def)[i]
	if !isList(arg) {
		return 1, nil
	}
	counter := arg.GetNumberAttr() + arg.GetTypeListAttr()
	value := attrs[counter]
	if declared, _ := c.AttrDef(def.GetName(), counter); value == nil {
		value = declared.GetDefaultValue()
	}
	switch {
	case value == nil:
		return 0, ops.Invalidf("the length of %q is not known until the attribute %q is set", name, counter)
	case arg.GetNumberAttr() != "":
		return int(value.GetI()), nil
	}
	return len(value.GetList().GetType()), nil
}

// InferShapes returns what is known of an op's outputs, given so much of its inputs. Its own inputs need not have
// been added, and a dtype may be Invalid, since shapes rarely depend on one.
func (c *Context) InferShapes(o *Op, in []ops.Info) ([]ops.Info, error) {
	def, attrs, err := c.Describe(o)
	if err != nil {
		return nil, err
	}
	dtypes := make([]dense.DType, len(in))
	for i := range in {
		dtypes[i] = in[i].DType
	}
	ops.InferAttrs(def, attrs, dtypes)
	for _, attr := range def.GetAttr() {
		switch name := attr.GetName(); attr.GetType() {
		case "type":
			if attrs[name].GetType() == pb.DataType_DT_INVALID {
				attrs[name] = ops.Attr(dense.DType(likelyType(attr)))
			}
		case "list(type)":
			for i, dtype := range attrs[name].GetList().GetType() {
				if dtype == pb.DataType_DT_INVALID {
					attrs[name].GetList().Type[i] = likelyType(attr)
				}
			}
		}
	}
	n, err := ops.NewNodeOf(def.GetName(), def, attrs)
	if err != nil {
		return nil, status.Annotate(err, "%s", def.GetName())
	}
	if len(in) != len(n.In) {
		return nil, ops.Invalidf("%s has %d inputs, and %d shapes were given", n.Op(), len(n.In), len(in))
	}
	in = slices.Clone(in)
	for i, dtype := range n.In {
		if in[i].DType != dtype {
			in[i].DType, in[i].Const = dtype, nil
		}
	}
	return inferOutputs(n, in)
}

func likelyType(attr *pb.OpDef_AttrDef) pb.DataType {
	allowed := attr.GetAllowedValues().GetList().GetType()
	switch {
	case attr.GetDefaultValue().GetType() != pb.DataType_DT_INVALID:
		return attr.GetDefaultValue().GetType()
	case len(allowed) == 0 || slices.Contains(allowed, pb.DataType_DT_FLOAT):
		return pb.DataType_DT_FLOAT
	case slices.Contains(allowed, pb.DataType_DT_INT32):
		return pb.DataType_DT_INT32
	}
	return allowed[0]
}

// inferOutputs says nothing of the shapes of an op that has no kernel.
func inferOutputs(n *ops.Node, in []ops.Info) (out []ops.Info, err error) {
	operation, err := engine.NewPortableOperation(n)
	if err == nil && operation.Kernel() != nil {
		out, _, err = operation.Kernel().Infer(in)
		return out, status.Annotate(err, "%s", n.Name)
	}
	for _, dtype := range n.Out {
		out = append(out, ops.Info{DType: dtype, Shape: dense.AnyShape()})
	}
	return out, status.Annotate(err, "%s", n.Name)
}

// SizesTensor returns the value of an input that lists some sizes, or nil unless they are all known and fit it.
func SizesTensor(sizes dense.Shape, input ops.Info) *dense.Tensor {
	if !sizes.Known() || !input.Shape.Compatible(dense.Shape{len(sizes)}) {
		return nil
	}
	dtype := dense.Int32
	if input.DType == dense.Int64 || slices.ContainsFunc(sizes, func(size int) bool { return size > math.MaxInt32 }) {
		dtype = dense.Int64
	}
	t, err := dense.New(dtype, dense.Shape{len(sizes)})
	for i := 0; i < len(sizes) && err == nil; i++ {
		t.SetInt(i, sizes[i])
	}
	return t
}
