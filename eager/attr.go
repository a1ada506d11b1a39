package eager

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/request"
	"github.com/tenon-ml/tenon/tensor"
)

// Attr is an attribute of an op, under its TensorFlow name. Its value is an int, float32, bool, string, [tensor.DType]
// or [tensor.Shape], a slice of one of those, an int64, a float64 or a [*tensor.Tensor].
type Attr struct {
	Name  string
	Value any
}

func findAttr(attrs []Attr, name string) any {
	for _, attr := range slices.Backward(attrs) {
		if attr.Name == name {
			return attr.Value
		}
	}
	return nil
}

// appendKey appends bytes that tell a from any other attribute, or returns false.
func (a Attr) appendKey(key []byte) ([]byte, bool) {
	key = appendText(key, a.Name)
	switch v := a.Value.(type) {
	case int:
		return binary.AppendVarint(append(key, 'i'), int64(v)), true
	case int64:
		return binary.AppendVarint(append(key, 'i'), v), true
	case float32:
		return binary.LittleEndian.AppendUint32(append(key, 'f'), math.Float32bits(v)), true
	case float64:
		return binary.LittleEndian.AppendUint32(append(key, 'f'), math.Float32bits(float32(v))), true
	case bool:
		return append(key, boolByte(v)), true
	case string:
		return appendText(append(key, 's'), v), true
	case tensor.DType:
		return binary.AppendVarint(append(key, 't'), int64(v)), true
	case tensor.Shape:
		return appendInts(append(key, 'h', boolByte(v == nil)), v), true
	case []int:
		return appendInts(append(key, 'I'), v), true
	case []tensor.DType:
		return appendInts(append(key, 'T'), v), true
	case []float32:
		for _, x := range v {
			key = binary.LittleEndian.AppendUint32(append(key, 'F'), math.Float32bits(x))
		}
	case []bool:
		for _, x := range v {
			key = append(key, 'B', boolByte(x))
		}
	case []string:
		for _, x := range v {
			key = appendText(append(key, 'S'), x)
		}
	case []tensor.Shape:
		for _, x := range v {
			key = appendInts(append(key, 'H', boolByte(x == nil)), x)
		}
	default:
		return key, false
	}
	return append(key, '.'), true
}

func boolByte(b bool) byte {
	if b {
		return '1'
	}
	return '0'
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

func appendInts[T int | tensor.DType](key []byte, values []T) []byte {
	key = binary.AppendUvarint(key, uint64(len(values)))
	for _, x := range values {
		key = binary.AppendVarint(key, int64(x))
	}
	return key
}

func encodeAttrs(def *pb.OpDef, attrs []Attr) (map[string]*pb.AttrValue, error) {
	encoded := make(map[string]*pb.AttrValue, len(def.GetAttr()))
	for _, attr := range attrs {
		i := slices.IndexFunc(def.GetAttr(), func(d *pb.OpDef_AttrDef) bool { return d.GetName() == attr.Name })
		if i < 0 {
			return nil, ops.Invalidf("there is no attribute %q", attr.Name)
		}
		value := request.WireAttr(attr.Value)
		if value == nil {
			return nil, ops.Invalidf("attribute %q must be of kind %s, and is a %T", attr.Name,
				def.GetAttr()[i].GetType(), attr.Value)
		}
		encoded[attr.Name] = value
	}
	return encoded, nil
}
