package golden

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
)

// mutator changes a graph as a fuzzer's bytes say. The inputs under testdata/fuzz depend on how it reads them.
type mutator struct {
	choices []byte
	rewires bool // It changes edges and ops too.
	log     []string
}

func (m *mutator) pick(n int) int {
	value := 0
	for reach := 1; reach < n && len(m.choices) > 0; reach <<= 8 {
		value, m.choices = value<<8|int(m.choices[0]), m.choices[1:]
	}
	return value % n
}

func oneOf[T any](m *mutator, values ...T) T { return values[m.pick(len(values))] }

func (m *mutator) int() int64 {
	return oneOf[int64](m, 0, 1, -1, 2, -2, 3, 4, 5, 7, 17, -9, 64, 255, 1000, 1<<16, 1<<20, 1<<27, 1<<30,
		math.MaxInt32, math.MinInt32, 1<<32, 1<<40, 1<<62, math.MaxInt64, math.MinInt64)
}

func (m *mutator) float() float64 {
	return oneOf(m, 0, 1, -1, .5, 2, 1e-6, 1e-30, 1e4, 1e9, -1e9, 1e19, 3e38, math.Inf(1), math.Inf(-1), math.NaN())
}

func (m *mutator) text() string {
	return oneOf(m, "", "a", " ", ",", "\xff\x00", "-1", "1e999", "(", "é世", "ab,bc->ac", "...a,a->",
		"UTF-16-BE", "SAME")
}

func (m *mutator) dtype() dense.DType {
	return oneOf(m, dense.Float32, dense.Float64, dense.Float16, dense.Bfloat16, dense.Int8, dense.Int32, dense.Int64,
		dense.Uint8, dense.Uint64, dense.Bool, dense.String, dense.Complex64, dense.Variant, dense.Resource)
}

// list changes a list's length, or one or all of its items.
func list[T any](m *mutator, items []T, item func() T) []T {
	items = slices.Clone(items)
	switch how := m.pick(8); {
	case how == 0 || len(items) == 0:
		return slices.Insert(items, m.pick(len(items)+1), item())
	case how == 1:
		return items[1:]
	case how == 2:
		return nil
	case how == 3:
		return slices.Repeat([]T{item()}, len(items))
	}
	items[m.pick(len(items))] = item()
	return items
}

func (m *mutator) shape(shape dense.Shape) dense.Shape {
	if !shape.HasRank() {
		shape = nil
	}
	return list(m, shape, func() int { return oneOf(m, 0, 0, 1, 1, 2, 3, 5, 33, int(m.int())) })
}

// graph makes a few changes.
func (m *mutator) graph(g *pb.GraphDef) {
	nodes := slices.Clone(g.GetNode())
	for _, f := range g.GetLibrary().GetFunction() {
		nodes = append(nodes, f.GetNodeDef()...)
	}
	for left := 1 + m.pick(4); left > 0 && len(nodes) > 0; left-- {
		node := oneOf(m, nodes...)
		switch x := m.valueOf(node); {
		case m.rewires && len(node.GetInput()) > 0 && m.pick(2) == 0:
			m.rewire(node, oneOf(m, nodes...))
		case x != nil && m.pick(8) == 0:
			m.resizeAll(nodes, x.Shape())
		case x != nil:
			m.setValue(node, m.tensor(x))
		case node.GetOp() != "Const":
			m.attribute(node, nodes)
		}
	}
}

func (m *mutator) rewire(node, other *pb.NodeDef) {
	if m.pick(4) == 0 {
		node.Op = other.GetOp()
		node.Attr = maps.Clone(other.GetAttr())
		return
	}
	names := append([]string{other.GetName(), "^" + other.GetName(), other.GetName() + ":1"}, other.GetInput()...)
	node.Input = list(m, node.GetInput(), func() string { return oneOf(m, names...) })
}

// valueOf returns the value of a constant of moderate size, and otherwise nil.
func (*mutator) valueOf(node *pb.NodeDef) *dense.Tensor {
	value := node.GetAttr()["value"].GetTensor()
	if node.GetOp() != "Const" || wire.Repeated(value) > 1<<20 {
		return nil
	}
	x, err := wire.DecodeTensor(value)
	if err != nil || x.DType().Storage() == dense.Variant {
		return nil
	}
	return x
}

func (m *mutator) setValue(node *pb.NodeDef, x *dense.Tensor) {
	node.Attr = ops.Attrs{"dtype": x.DType(), "value": x}.Encode()
	m.log = append(m.log, fmt.Sprint(node.GetName(), " became ", x))
}

// resizeAll replaces a size wherever it occurs, so that operands still agree with each other.
func (m *mutator) resizeAll(nodes []*pb.NodeDef, like dense.Shape) {
	from, to := oneOf(m, append(like.Clone(), 1)...), oneOf(m, 0, dense.Unknown, 1, 2, 33)
	if to == dense.Unknown {
		to = oneOf(m, 0, 1<<20, math.MaxInt32, math.MaxInt>>20) // Such tensors end up empty.
	}
	for _, node := range nodes {
		if x := m.valueOf(node); x != nil && slices.Contains(x.Shape(), from) {
			shape := x.Shape().Clone()
			for i, size := range shape {
				if size == from {
					shape[i] = to
				}
			}
			m.setValue(node, resized(x, shape))
		}
	}
}

// resized repeats x's elements to fill a shape. If that has too many, its first size becomes 0.
func resized(x *dense.Tensor, shape dense.Shape) *dense.Tensor {
	if shape.Len() > 1<<13 {
		shape[0] = 0
	}
	y, err := dense.New(x.DType(), shape)
	if err != nil {
		return x
	}
	for i := 0; i < y.Len() && x.Len() > 0; i++ {
		dense.Copy(y, i, x, i%x.Len(), 1)
	}
	return y
}

func (m *mutator) tensor(x *dense.Tensor) *dense.Tensor {
	if x.Len() == 0 || m.pick(5) < 2 {
		return resized(x, m.shape(x.Shape()))
	}
	at := m.pick(x.Len())
	switch dtype := x.DType(); {
	case dtype == dense.String:
		if text := []byte(dense.Data[string](x)[at]); m.pick(2) == 0 {
			dense.Data[string](x)[at] = string(list(m, text, func() byte { return byte(m.pick(256)) }))
		} else {
			dense.Data[string](x)[at] = m.text()
		}
	case dtype.IsFloat():
		value := m.float()
		x.SetFloat(at, value)
		m.log = append(m.log, fmt.Sprint(value))
	case dtype.IsInteger():
		x.SetInt(at, int(m.int()))
		m.log = append(m.log, fmt.Sprint(x.Int(at)))
	default:
		clear(x.Bytes())
	}
	if m.pick(4) == 0 {
		x.Fill(x.Clone(), at)
	}
	return x
}

// attribute changes one that the op declares.
func (m *mutator) attribute(node *pb.NodeDef, nodes []*pb.NodeDef) {
	signature, _ := catalog.Lookup(node.GetOp())
	if len(signature.GetAttr()) == 0 {
		return
	}
	def := oneOf(m, signature.GetAttr()...)
	old := node.GetAttr()[def.GetName()]
	if old == nil {
		old = def.GetDefaultValue()
	}
	value := m.attrValue(def, old)
	if to, ok := value.(dense.DType); ok {
		m.retype(nodes, dense.BaseType(old.GetType()), to)
	}
	if node.Attr == nil {
		node.Attr = map[string]*pb.AttrValue{}
	}
	if value != nil {
		node.Attr[def.GetName()] = ops.Attr(value)
		m.log = append(m.log, fmt.Sprintf("%s.%s = %v", node.GetName(), def.GetName(), value))
	}
}

func (m *mutator) attrValue(def *pb.OpDef_AttrDef, old *pb.AttrValue) any {
	allowed, items := def.GetAllowedValues().GetList(), old.GetList()
	shape := func(p *pb.TensorShapeProto) dense.Shape {
		decoded, _ := wire.DecodeShape(p)
		return m.shape(decoded)
	}
	switch def.GetType() {
	case "int":
		return m.int()
	case "float":
		return m.float()
	case "bool":
		return !old.GetB()
	case "string":
		if allowed != nil {
			return string(oneOf(m, allowed.GetS()...))
		}
		return m.text()
	case "type":
		if allowed != nil {
			return dense.BaseType(oneOf(m, allowed.GetType()...))
		}
		return m.dtype()
	case "shape":
		return shape(old.GetShape())
	}
	changed := &pb.AttrValue_ListValue{}
	switch def.GetType() {
	case "list(int)":
		changed.I = list(m, items.GetI(), m.int)
	case "list(float)":
		changed.F = list(m, items.GetF(), func() float32 { return float32(m.float()) })
	case "list(string)":
		changed.S = list(m, items.GetS(), func() []byte { return []byte(m.text()) })
	case "list(type)":
		changed.Type = list(m, items.GetType(), func() pb.DataType { return pb.DataType(m.dtype()) })
	case "list(shape)":
		changed.Shape = list(m, items.GetShape(), func() *pb.TensorShapeProto {
			return wire.EncodeShape(shape(oneOf(m, append(slices.Clone(items.GetShape()), nil)...)))
		})
	default:
		return nil
	}
	return &pb.AttrValue{Value: &pb.AttrValue_List{List: changed}}
}

// retype replaces a dtype wherever it occurs.
func (m *mutator) retype(nodes []*pb.NodeDef, from, to dense.DType) {
	isReal := func(d dense.DType) bool { return d.IsFloat() || d.IsInteger() }
	for _, node := range nodes {
		if x := m.valueOf(node); x != nil && x.DType() == from && to.Storage() != dense.Variant {
			if y, err := dense.New(to, x.Shape()); err == nil {
				for i := 0; i < x.Len() && isReal(from) && isReal(to); i++ {
					y.SetFloat(i, x.Float(i))
				}
				m.setValue(node, y)
			}
		}
		for name, value := range node.GetAttr() {
			if value.GetType() == pb.DataType(from) && from != dense.Invalid {
				node.Attr[name] = ops.Attr(to)
			}
		}
	}
}
