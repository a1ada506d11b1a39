package savedmodel

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

func decodeSignatures(defs map[string]*pb.SignatureDef, graph *pb.GraphDef) (map[string]*Signature, error) {
	defaulted := make(map[string]bool)
	for _, node := range graph.GetNode() {
		if node.GetOp() == "PlaceholderWithDefault" {
			defaulted[tensorName(node.GetName())] = true
		}
	}
	signatures := make(map[string]*Signature, len(defs))
	for key, def := range defs {
		if key == initOpSignature || key == trainOpSignature {
			continue
		}
		s, err := decodeSignature(def, defaulted)
		if err != nil {
			return nil, status.Annotate(err, "signature %q", key)
		}
		signatures[key] = s
	}
	return signatures, nil
}

func decodeSignature(def *pb.SignatureDef, defaulted map[string]bool) (s *Signature, err error) {
	s = &Signature{Method: def.GetMethodName()}
	if s.Inputs, err = flatten(def.GetInputs()); err != nil {
		return nil, err
	}
	if s.Outputs, err = flatten(def.GetOutputs()); err != nil {
		return nil, err
	}
	for i := range s.Inputs {
		input := &s.Inputs[i]
		if value, ok := def.GetDefaults()[input.Key]; ok {
			if input.Default, err = wire.DecodeTensor(value); err != nil {
				return nil, status.Annotate(err, "the default of %q", input.Key)
			}
		}
		// The default that TensorFlow gives a sparse placeholder's shape has zeros for the sizes that it doesn't know.
		_, plain := def.GetInputs()[input.Key]
		input.Optional = input.Default != nil || plain && defaulted[input.Name]
	}
	return s, nil
}

// flatten returns the plain tensors of a signature's inputs or outputs, named as Signature says.
func flatten(infos map[string]*pb.TensorInfo) ([]Tensor, error) {
	type keyed struct {
		key  string
		info *pb.TensorInfo
	}
	var pending []keyed
	for key, info := range infos {
		pending = append(pending, keyed{key, info})
	}
	var tensors []Tensor
	for i := 0; i < len(pending); i++ {
		key, info := pending[i].key, pending[i].info
		if composite := info.GetCompositeTensor(); composite != nil {
			for j, component := range composite.GetComponents() {
				pending = append(pending, keyed{key + "." + componentName(composite, j), component})
			}
			continue
		}
		shape, err := optionalShape(info.GetTensorShape())
		if err != nil {
			return nil, status.Annotate(err, "%q", key)
		}
		add := func(suffix, name string, dtype dense.DType, shape dense.Shape) {
			tensors = append(tensors, Tensor{Key: key + suffix, Name: tensorName(name), DType: dtype, Shape: shape})
		}
		dtype := dense.BaseType(info.GetDtype())
		if sparse := info.GetCooSparse(); sparse != nil {
			add(".indices", sparse.GetIndicesTensorName(), dense.Int64, dense.Shape{dense.Unknown, shape.Rank()})
			add(".values", sparse.GetValuesTensorName(), dtype, dense.Shape{dense.Unknown})
			add(".dense_shape", sparse.GetDenseShapeTensorName(), dense.Int64, dense.Shape{shape.Rank()})
		} else {
			add("", info.GetName(), dtype, shape)
		}
	}
	sortByKey(tensors)
	for i := 1; i < len(tensors); i++ {
		if tensors[i-1].Key == tensors[i].Key {
			return nil, status.Errorf(status.InvalidArgument,
				"%q is the key of both a tensor and a component of another; rename one", tensors[i].Key)
		}
	}
	return tensors, nil
}

func sortByKey(tensors []Tensor) {
	slices.SortFunc(tensors, func(a, b Tensor) int { return cmp.Compare(a.Key, b.Key) })
}

func componentName(composite *pb.TensorInfo_CompositeTensor, i int) string {
	switch class := composite.GetTypeSpec().GetTypeSpecClass(); {
	case class == pb.TypeSpecProto_SPARSE_TENSOR_SPEC && i < 3:
		return [...]string{"indices", "values", "dense_shape"}[i]
	case class == pb.TypeSpecProto_RAGGED_TENSOR_SPEC && i < 2:
		return [...]string{"values", "row_splits"}[i]
	case class == pb.TypeSpecProto_RAGGED_TENSOR_SPEC:
		return "row_splits_" + strconv.Itoa(i-1)
	}
	return strconv.Itoa(i)
}

// optionalShape decodes a shape of which nothing is known if it is left out.
func optionalShape(p *pb.TensorShapeProto) (dense.Shape, error) {
	if p == nil {
		return dense.AnyShape(), nil
	}
	return wire.DecodeShape(p)
}
