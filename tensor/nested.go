package tensor

import (
	"reflect"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

var dtypeOfKind = map[reflect.Kind]DType{
	reflect.Float32: Float32, reflect.Float64: Float64, reflect.Complex64: Complex64, reflect.Complex128: Complex128,
	reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64, reflect.Int: Int64,
	reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64, reflect.Uint: Uint64,
	reflect.Bool: Bool, reflect.String: String,
}

// From returns a tensor with a copy of a Go value: an [Element], or slices or arrays of them nested to any depth.
// An int becomes Int64. A []byte is one string, so [][]byte is a vector of strings; use [FromSlice] for Uint8.
func From(value any) (*Tensor, error) {
	if value == nil {
		return nil, status.Errorf(status.InvalidArgument, "a tensor can't be made from nil")
	}
	root := reflect.ValueOf(value)
	var shape dense.Shape
	element, first := root.Type(), root
	for isDimension(element) && len(shape) <= dense.MaxRank {
		size := 0
		if element.Kind() == reflect.Array {
			size = element.Len()
		} else if first.IsValid() {
			size = first.Len()
		}
		if shape, element = append(shape, size), element.Elem(); first.IsValid() && size > 0 {
			first = first.Index(0)
		} else {
			first = reflect.Value{}
		}
	}
	dtype, ok := elementType(element)
	if !ok {
		return nil, status.Errorf(status.InvalidArgument,
			"a tensor can't be made from %T; give numbers, bools or strings, in slices of one type", value)
	}
	t, err := dense.New(dense.DType(dtype), shape)
	if err != nil {
		return nil, err
	}
	f := flattener{t: t}
	if err := f.add(root, shape); err != nil {
		return nil, err
	}
	return (*Tensor)(t), nil
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func isDimension(t reflect.Type) bool {
	return t.Kind() == reflect.Array || t.Kind() == reflect.Slice && !isBytes(t)
}

func elementType(t reflect.Type) (DType, bool) {
	switch {
	case t == reflect.TypeFor[F16]():
		return Float16, true
	case t == reflect.TypeFor[BF16]():
		return Bfloat16, true
	case isBytes(t):
		return String, true
	}
	dtype, ok := dtypeOfKind[t.Kind()]
	return dtype, ok
}

type flattener struct {
	t        *dense.Tensor
	next     int
	position []int
}

func (f *flattener) add(v reflect.Value, shape dense.Shape) error {
	if len(shape) == 0 {
		f.set(v)
		f.next++
		return nil
	}
	if v.Len() != shape[0] {
		return status.Errorf(status.InvalidArgument,
			"the slice at %v has %d elements, and the first at its depth has %d",
			f.position, v.Len(), shape[0])
	}
	if len(shape) == 1 && v.Type() == reflect.TypeFor[[]float32]() {
		f.next += reflect.Copy(reflect.ValueOf(dense.Data[float32](f.t)[f.next:]), v)
		return nil
	}
	depth := len(f.position)
	for i := range v.Len() {
		f.position = append(f.position[:depth], i)
		if err := f.add(v.Index(i), shape[1:]); err != nil {
			return err
		}
	}
	return nil
}

func (f *flattener) set(v reflect.Value) {
	switch t, i := f.t, f.next; {
	case v.CanFloat():
		t.SetFloat(i, v.Float())
	case t.DType() == dense.Int64:
		dense.Data[int64](t)[i] = v.Int()
	case t.DType() == dense.Uint64:
		dense.Data[uint64](t)[i] = v.Uint()
	case t.DType().IsHalf():
		dense.Data[uint16](t)[i] = uint16(v.Uint())
	case v.CanInt():
		t.SetInt(i, int(v.Int()))
	case v.CanUint():
		t.SetInt(i, int(v.Uint()))
	case t.DType() == dense.Complex64:
		dense.Data[complex64](t)[i] = complex64(v.Complex())
	case t.DType() == dense.Complex128:
		dense.Data[complex128](t)[i] = v.Complex()
	case t.DType() == dense.Bool:
		dense.Data[bool](t)[i] = v.Bool()
	case v.Kind() == reflect.String:
		dense.Data[string](t)[i] = v.String()
	default:
		dense.Data[string](t)[i] = string(v.Bytes())
	}
}
