package eager

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Execute carries out the op with a TensorFlow name, such as "MatMul", or a custom op, and appends its results, with
// lists flattened, to the given ones. There is an operand for each input of the op's signature. The type and length
// attributes follow from those. An op that makes a variable, a table or a queue makes a new one each time that it runs,
// unless it is given a shared_name.
//
// The packages op and op/raw have a typed function for each op, and are built on this.
func (s *Scope) Execute(results []*Handle, op string, operands []Operand, attrs ...Attr) []*Handle {
	const usual = 8 // So many inputs and results stay off the heap.
	var inputSpace, resultSpace [usual]*engine.Handle
	var lengthSpace [usual]int
	inputs, lengths := inputSpace[:0], lengthSpace[:0]
	for _, x := range operands {
		if h, ok := x.(*Handle); ok && h != nil {
			inputs, lengths = append(inputs, h.core()), append(lengths, single)
		}
	}
	var err error
	if len(inputs) < len(operands) {
		inputs, lengths, err = s.flatten(op, operands, attrs, inputs[:0], lengths[:0])
	}
	var o *engine.Operation
	if err == nil {
		o, err = s.operation(op, inputs, lengths, attrs)
	}
	var out []*engine.Handle
	if err == nil {
		out = s.core().Apply(o, inputs, resultSpace[:0])
	} else {
		out = s.core().Poison(countOutputs(op, operands, attrs), engine.Blame(op, err))
	}
	for _, h := range out {
		results = append(results, (*Handle)(h))
	}
	return results
}

// single is the length of an operand that is no list.
const single = -1

func signature(op string, operands int) (*pb.OpDef, error) {
	def, ok := catalog.Lookup(op)
	if !ok {
		return nil, status.Errorf(status.NotFound, "there is no such op")
	}
	if want := len(def.GetInputArg()); operands != want {
		return nil, ops.Invalidf("want %d operands, got %d", want, operands)
	}
	return def, nil
}

// members appends the tensors of an operand, and returns its length.
func members(into []Operand, x Operand) ([]Operand, int) {
	switch x := x.(type) {
	case []Operand:
		return append(into, x...), len(x)
	case []*Handle:
		for _, h := range x {
			into = append(into, h)
		}
		return into, len(x)
	}
	return append(into, x), single
}

// flatten appends the handles of the operands, and their lengths. Go values come last, and follow the others' dtypes.
func (s *Scope) flatten(op string, operands []Operand, attrs []Attr, inputs []*engine.Handle, lengths []int) (
	[]*engine.Handle, []int, error,
) {
	def, err := signature(op, len(operands))
	if err != nil {
		return nil, nil, err
	}
	flat, args := make([]Operand, 0, 8), make([]*pb.OpDef_ArgDef, 0, 8)
	for i, arg := range def.GetInputArg() {
		var length int
		flat, length = members(flat, operands[i])
		lengths = append(lengths, length)
		for _, x := range flat[len(args):] {
			inputs, args = append(inputs, s.typed(x, arg.GetType() == pb.DataType_DT_RESOURCE)), append(args, arg)
		}
	}
	for firmness := typedValue; firmness <= intValue; firmness++ {
		for i, x := range flat {
			if inputs[i] != nil || kindOf(x) != firmness {
				continue
			}
			t, err := constant(x, wantedType(def, args[i], args, inputs, attrs, x))
			if err != nil {
				return nil, nil, status.Annotate(err, "%s", args[i].GetName())
			}
			inputs[i] = engine.Literal(t)
		}
	}
	return inputs, lengths, nil
}

// wantedType returns the dtype that a Go value x should take as an argument, or Invalid if that is open.
func wantedType(def *pb.OpDef, arg *pb.OpDef_ArgDef, args []*pb.OpDef_ArgDef, inputs []*engine.Handle, attrs []Attr,
	x Operand,
) dense.DType {
	name := arg.GetTypeAttr()
	if name == "" {
		return dense.DType(arg.GetType())
	}
	for i, h := range inputs {
		if h != nil && args[i].GetTypeAttr() == name {
			return h.DType()
		}
	}
	if dtype, ok := findAttr(attrs, name).(tensor.DType); ok {
		return dense.DType(dtype)
	}
	// An int goes to an op that has only floats, such as Sqrt, as a float32.
	for _, attr := range def.GetAttr() {
		allowed := attr.GetAllowedValues().GetList().GetType()
		if kindOf(x) == intValue && attr.GetName() == name && slices.Contains(allowed, pb.DataType_DT_FLOAT) &&
			!slices.Contains(allowed, pb.DataType_DT_INT32) {
			return dense.Float32
		}
	}
	return dense.Invalid
}

// countOutputs guesses how many results an op that could not be built would have had, so that its caller can index them.
func countOutputs(op string, operands []Operand, attrs []Attr) int {
	const most = 1 << 16
	def, ok := catalog.Lookup(op)
	if !ok {
		return 1
	}
	count := 0
	for _, out := range def.GetOutputArg() {
		name, n := out.GetNumberAttr()+out.GetTypeListAttr(), 1
		switch value := findAttr(attrs, name).(type) {
		case int:
			n = min(max(value, 1), most)
		case []tensor.DType:
			n = len(value)
		}
		for i, in := range def.GetInputArg() {
			if name != "" && i < len(operands) && in.GetNumberAttr()+in.GetTypeListAttr() == name {
				list, _ := members(nil, operands[i])
				n = len(list)
			}
		}
		count += n
	}
	return count
}
