package ir

import (
	"cmp"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// expansion spells out one op as several, so that the compiler sees their parts.
type expansion struct {
	*importer
	name string
	when *guard
	err  error
}

// op adds a node, and returns its first output. After an error it returns its first input.
func (x *expansion) op(op string, attrs ops.Attrs, in ...*Value) *Value {
	node, err := ops.NewNode(x.name, op, attrs.Encode())
	if x.err == nil {
		x.err = err
	}
	if x.err != nil {
		return in[0]
	}
	return x.build(node, x.when, in...).Out[0]
}

func (x *expansion) result(v *Value) ([]endpoint, error) {
	return []endpoint{{value: v, guard: x.when}}, x.err
}

// importPaddedConv undoes what optimize_for_inference makes of a resize, a mirror padding and a convolution.
func (s *scope) importPaddedConv(op *ops.Node, in []*Value, when *guard) ([]endpoint, error) {
	x, dtype, image := expansion{importer: s.importer, name: op.Name, when: when}, op.Out[0], in[0]
	if op.Op() == "FusedResizeAndPadConv2D" {
		resize := ops.Attrs{"T": dtype, "align_corners": op.Bool("resize_align_corners")}
		image = x.op("ResizeBilinear", resize, in[:2:2]...)
		image = x.op("Cast", ops.Attrs{"SrcT": dense.Float32, "DstT": dtype}, image)
	}
	image = x.op("MirrorPad", ops.Attrs{"T": dtype, "mode": op.String("mode")}, image, in[len(in)-2])
	attrs := ops.Attrs{"T": dtype, "strides": op.Ints("strides"), "padding": op.String("padding")}
	return x.result(x.op("Conv2D", attrs, image, in[len(in)-1]))
}

// importHashBucket undoes Grappler's fusion of printing an integer and hashing the text.
func (s *scope) importHashBucket(op *ops.Node, in *Value, when *guard) ([]endpoint, error) {
	x := expansion{importer: s.importer, name: op.Name, when: when}
	text := x.op("AsString", ops.Attrs{"T": op.In[0]}, in)
	return x.result(x.op("StringToHashBucketFast", ops.Attrs{"num_buckets": op.Int("num_buckets")}, text))
}

// importFor makes a loop over the elements of a Range, which also checks the bounds.
func (s *scope) importFor(op *ops.Node, in []endpoint, when *guard) ([]endpoint, error) {
	x, ints := expansion{importer: s.importer, name: op.Name, when: when}, ops.Attrs{"T": dense.Int32}
	indices := x.op("Range", nil, values(in[:3])...)
	count, variables := x.op("Size", ints, indices), make([]endpoint, len(op.Out))
	_, err := s.loop(op.Name, when, func(loop *Node) error {
		done := s.addVariable(loop, Literal(dense.Scalar[int32](0)))
		for i, e := range in[3:] {
			variables[i].value = s.addVariable(loop, e.value)
		}
		x.when = nil
		x.when = s.literal(nil, x.op("Less", ints, done, count), isTrue, op.Name)
		index := x.op("Gather", ops.Attrs{"Tparams": dense.Int32, "Tindices": dense.Int32}, indices, done)
		args := append([]endpoint{{value: index}}, variables...)
		next, err := s.call(op, op.Attr("body").GetFunc(), args, x.when, op.Out)
		loop.Continue = x.when.flag
		loop.Next = append([]*Value{x.op("AddV2", ints, done, Literal(dense.Scalar[int32](1)))}, values(next)...)
		return cmp.Or(x.err, err)
	})
	for i := range variables {
		variables[i].guard = when
	}
	return variables, err
}
