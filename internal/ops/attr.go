package ops

import (
	"fmt"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
)

// Encode returns the attributes in their wire form.
func (a Attrs) Encode() map[string]*pb.AttrValue {
	encoded := make(map[string]*pb.AttrValue, len(a))
	for name, value := range a {
		encoded[name] = Attr(value)
	}
	return encoded
}

// Attr returns the wire form of an int, float32, bool, string, dense.DType or dense.Shape, of a slice of one of
// those, or of an int64, a float64, a *dense.Tensor, a *pb.NameAttrList or a *pb.AttrValue. Any other value panics.
func Attr(value any) *pb.AttrValue {
	switch v := value.(type) {
	case *pb.AttrValue:
		return v
	case int:
		return Attr(int64(v))
	case int64:
		return &pb.AttrValue{Value: &pb.AttrValue_I{I: v}}
	case float64:
		return Attr(float32(v))
	case float32:
		return &pb.AttrValue{Value: &pb.AttrValue_F{F: v}}
	case bool:
		return &pb.AttrValue{Value: &pb.AttrValue_B{B: v}}
	case string:
		return &pb.AttrValue{Value: &pb.AttrValue_S{S: []byte(v)}}
	case dense.DType:
		return &pb.AttrValue{Value: &pb.AttrValue_Type{Type: pb.DataType(v)}}
	case dense.Shape:
		return &pb.AttrValue{Value: &pb.AttrValue_Shape{Shape: wire.EncodeShape(v)}}
	case *pb.NameAttrList:
		return &pb.AttrValue{Value: &pb.AttrValue_Func{Func: v}}
	case *dense.Tensor:
		p, err := wire.EncodeTensor(v)
		if err != nil {
			panic(err)
		}
		return &pb.AttrValue{Value: &pb.AttrValue_Tensor{Tensor: p}}
	}
	return &pb.AttrValue{Value: &pb.AttrValue_List{List: listAttr(value)}}
}

func listAttr(value any) *pb.AttrValue_ListValue {
	switch v := value.(type) {
	case []int:
		return &pb.AttrValue_ListValue{I: convert(v, func(i int) int64 { return int64(i) })}
	case []float32:
		return &pb.AttrValue_ListValue{F: v}
	case []bool:
		return &pb.AttrValue_ListValue{B: v}
	case []string:
		return &pb.AttrValue_ListValue{S: convert(v, func(s string) []byte { return []byte(s) })}
	case []dense.DType:
		return &pb.AttrValue_ListValue{Type: convert(v, func(d dense.DType) pb.DataType { return pb.DataType(d) })}
	case []dense.Shape:
		return &pb.AttrValue_ListValue{Shape: convert(v, wire.EncodeShape)}
	case []*pb.NameAttrList:
		return &pb.AttrValue_ListValue{Func: v}
	}
	panic(fmt.Sprintf("ops: %T is not an attribute's type", value))
}

// InferAttrs adds to attrs the type and length attributes that follow from the dtypes of an op's inputs. List
// arguments whose lengths are not given share the spare inputs equally.
func InferAttrs(def *pb.OpDef, attrs map[string]*pb.AttrValue, in []dense.DType) {
	length := func(arg *pb.OpDef_ArgDef) int {
		switch number, types := attrs[arg.GetNumberAttr()], attrs[arg.GetTypeListAttr()]; {
		case number != nil:
			return int(number.GetI())
		case types != nil:
			return len(types.GetList().GetType())
		case arg.GetNumberAttr() == "" && arg.GetTypeListAttr() == "":
			return 1
		}
		return dense.Unknown
	}
	spare, open := len(in), 0
	for _, arg := range def.GetInputArg() {
		if n := length(arg); n == dense.Unknown {
			open++
		} else {
			spare -= n
		}
	}
	infer := func(name string, value any) {
		if name != "" && attrs[name] == nil {
			attrs[name] = Attr(value)
		}
	}
	for _, arg := range def.GetInputArg() {
		n := length(arg)
		if n == dense.Unknown {
			n = spare / max(open, 1)
		}
		n = min(max(n, 0), len(in))
		infer(arg.GetNumberAttr(), n)
		infer(arg.GetTypeListAttr(), in[:n])
		if n > 0 && !arg.GetIsRef() {
			infer(arg.GetTypeAttr(), in[0])
		}
		in = in[n:]
	}
}
