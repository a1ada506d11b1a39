package eager

import (
	"encoding/binary"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/resource"
)

// operation finds the operation in the context's cache, under a key of all that decides it, or else builds it.
func (s *Scope) operation(op string, inputs []*engine.Handle, lengths []int, attrs []Attr) (*engine.Operation, error) {
	var space [256]byte
	key := append(append(space[:0], op...), 0)
	key = binary.AppendUvarint(key, uint64(len(lengths)))
	for _, length := range lengths {
		key = binary.AppendVarint(key, int64(length))
	}
	for _, h := range inputs {
		key = append(key, byte(h.DType()))
	}
	cacheable := true
	for i := 0; i < len(attrs) && cacheable; i++ {
		key, cacheable = attrs[i].appendKey(key)
	}
	context := s.core().Context()
	if cacheable {
		if o := context.Cached(key); o != nil {
			return o, nil
		}
	}
	n, err := newNode(op, inputs, lengths, attrs)
	if err != nil {
		return nil, err
	}
	if !cacheable {
		return engine.NewPortableOperation(n)
	}
	return context.Remember(string(key), n)
}

func newNode(op string, inputs []*engine.Handle, lengths []int, attrs []Attr) (*ops.Node, error) {
	if err := engine.FirstFault(inputs); err != nil {
		return nil, err
	}
	def, err := signature(op, len(lengths))
	if err != nil {
		return nil, err
	}
	encoded, err := encodeAttrs(def, attrs)
	if err != nil {
		return nil, err
	}
	dtypes := make([]dense.DType, len(inputs))
	for i, h := range inputs {
		dtypes[i] = h.DType()
	}
	rest := dtypes
	for i, arg := range def.GetInputArg() {
		if isList := arg.GetNumberAttr() != "" || arg.GetTypeListAttr() != ""; isList != (lengths[i] != single) {
			return nil, ops.Invalidf("%s must be %s", arg.GetName(), map[bool]string{true: "a list", false: "one tensor"}[isList])
		}
		own := rest[:max(lengths[i], -lengths[i])]
		if rest = rest[len(own):]; arg.GetNumberAttr() != "" {
			encoded[arg.GetNumberAttr()] = ops.Attr(len(own))
		} else if arg.GetTypeListAttr() != "" {
			encoded[arg.GetTypeListAttr()] = ops.Attr(own)
		}
	}
	if isUnnamedResource(def, encoded) {
		encoded["shared_name"] = ops.Attr(resource.Anonymous)
	}
	ops.InferAttrs(def, encoded, dtypes)
	return ops.NewNodeOf(op, def, encoded)
}

// isUnnamedResource reports whether an op makes a resource, and has been given no name to share it by. In a graph that
// would be the node's own, so here it is the call's.
func isUnnamedResource(def *pb.OpDef, attrs map[string]*pb.AttrValue) bool {
	out := def.GetOutputArg()
	return len(out) == 1 && (out[0].GetType() == pb.DataType_DT_RESOURCE || out[0].GetIsRef()) &&
		len(attrs["shared_name"].GetS()) == 0 &&
		slices.ContainsFunc(def.GetAttr(), func(attr *pb.OpDef_AttrDef) bool { return attr.GetName() == "shared_name" })
}
