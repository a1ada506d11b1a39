package device

import (
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/request"
	"github.com/tenon-ml/tenon/tensor"
)

// Op is an op or a call of a function that a device is asked to carry out, without its inputs. It never changes, and
// may be kept. eager.Scope.Forward carries it out somewhere else.
type Op request.Op

func (o *Op) core() *request.Op { return (*request.Op)(o) }

// Type returns the op's name in TensorFlow, such as "MatMul", or the name of the function.
func (o *Op) Type() string { return o.core().Node().Op() }

// Requested returns the name of the device that the caller asked for, which may be partial. It is "" if the op came
// because of its inputs.
func (o *Op) Requested() string { return o.core().Requested() }

// Outputs returns the dtypes of the results, with lists flattened.
func (o *Op) Outputs() []tensor.DType {
	dtypes := make([]tensor.DType, len(o.core().Node().Out))
	for i, dtype := range o.core().Node().Out {
		dtypes[i] = tensor.DType(dtype)
	}
	return dtypes
}

// AttrNames returns the names of the op's attributes, in the order of its signature.
func (o *Op) AttrNames() []string {
	var names []string
	for _, attr := range o.core().Node().Def.GetAttr() {
		names = append(names, attr.GetName())
	}
	return names
}

// Attr returns a copy of an attribute, or of its default: an int, float32, bool, string, [tensor.DType] or
// [tensor.Shape], a slice of one of those, or a [*tensor.Tensor]. It is nil for any other name or kind.
func (o *Op) Attr(name string) any { return request.PublicAttr(o.core().Node(), name) }

// Function returns the function that the op calls, or nil.
func (o *Op) Function() *Function { return (*Function)(o.core().Function()) }

// Function is a graph of ops. Each call of one has the same pointer, under which a device can keep what it has
// compiled. Its inputs are the caller's arguments and then what it has captured.
type Function request.Function

// Name returns the name of the function in its library.
func (f *Function) Name() string { return (*request.Function)(f).Name() }

// Library returns TensorFlow's FunctionDefLibrary, serialized, with the function and those that it calls.
func (f *Function) Library() ([]byte, error) {
	return proto.Marshal(&pb.FunctionDefLibrary{Function: (*request.Function)(f).Library()})
}
