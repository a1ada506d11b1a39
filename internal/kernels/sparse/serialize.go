package sparse

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
)

// parts is the number of tensors that make up a sparse one.
const parts = 3

// pack stores t as element i of a tensor of strings or variants.
func pack(out *dense.Tensor, i int, t *dense.Tensor) error {
	if out.DType() == dense.Variant {
		dense.Data[any](out)[i] = t.Keep()
		return nil
	}
	p, err := wire.EncodeTensor(t)
	if err != nil {
		return err
	}
	if t.DType() == dense.String {
		p.TensorContent, p.StringVal = wire.PackStrings(dense.Data[string](t)), nil
	}
	encoded, err := proto.Marshal(p)
	dense.Data[string](out)[i] = string(encoded)
	return err
}

func unpack(c *ops.Call, packed *dense.Tensor, i int, dtype dense.DType) (t *dense.Tensor, err error) {
	if packed.DType() == dense.Variant {
		t, _ = dense.Data[any](packed)[i].(*dense.Tensor)
	} else if p := new(pb.TensorProto); proto.Unmarshal([]byte(dense.Data[string](packed)[i]), p) == nil {
		if err = c.Spend(wire.Repeated(p)); err == nil {
			t, err = wire.DecodeTensor(p)
		}
	}
	if err == nil && (t == nil || t.DType() != dtype) {
		err = ops.Invalidf("element %d is not a serialised tensor of %v", i, dtype)
	}
	return t, err
}

func packAll(out *dense.Tensor, row int, tensors ...*dense.Tensor) error {
	for k, t := range tensors {
		if err := pack(out, row*parts+k, t); err != nil {
			return err
		}
	}
	return nil
}

func serialize(n *ops.Node) ops.Kernel {
	many := n.Op() == "SerializeManySparse"
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			_, rank, err := cooSizes(s, 0, 1, 2)
			if s.SetDims(0, parts); many {
				s.SetDims(0, dense.Unknown, parts)
			}
			if err == nil && many && rank != dense.Unknown && rank < 2 {
				return ops.Invalidf("the tensor must have a rank of 2 or more, and has %d", rank)
			}
			return err
		},
		Run: func(c *ops.Call) error {
			if many {
				return serializeRows(c, cooAt(c, 0))
			}
			return packAll(c.Out[0], 0, c.In...)
		},
	}
}

func serializeRows(c *ops.Call, t coo) error {
	if err := t.checkBounds(); err != nil {
		return err
	}
	splits, err := splitsOfRows(t.indices, t.rank(), int(t.shape[0]))
	if err != nil {
		return err
	}
	out, err := c.Alloc(0, len(splits)-1, parts)
	shape := dense.Vector(slices.Clone(t.shape[1:])...)
	for row := 0; row < len(splits)-1 && err == nil; row++ {
		start, cells := int(splits[row]), int(splits[row+1]-splits[row])
		var indices []int64
		for i := range cells {
			indices = append(indices, t.at(start + i)[1:]...)
		}
		values := t.values.Section(start, dense.Shape{cells})
		err = packAll(out, row, dense.Of(indices, cells, t.rank()-1), &values, shape)
	}
	return err
}

func deserialize(n *ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if shape := s.In(0); len(shape) == 0 || !dense.SizesAgree(shape[len(shape)-1], parts) || shape.Len() == 0 {
				return ops.Invalidf("want one or more rows of 3 serialised tensors, got the shape %v", shape)
			}
			setSizes(s, dense.Unknown, dense.Unknown)
			return nil
		},
		Run: func(c *ops.Call) error {
			rows := make([]coo, c.In[0].Len()/parts)
			for i := range rows {
				var err error
				if rows[i], err = unpackRow(c, c.In[0], i, n.Out[1]); err != nil {
					return err
				}
				if rows[i].rank() != rows[0].rank() {
					return ops.Invalidf("row %d has rank %d, and the first has %d", i, rows[i].rank(), rows[0].rank())
				}
			}
			return stack(c, c.In[0].Shape()[:c.In[0].Rank()-1], rows)
		},
	}
}

func unpackRow(c *ops.Call, packed *dense.Tensor, row int, dtype dense.DType) (_ coo, err error) {
	var t [parts]*dense.Tensor
	for k, dtype := range [parts]dense.DType{dense.Int64, dtype, dense.Int64} {
		if t[k], err = unpack(c, packed, row*parts+k, dtype); err != nil {
			return coo{}, err
		}
	}
	if _, _, err := agreedSizes(t[0].Shape(), t[1].Shape(), t[2].Shape()); err != nil {
		return coo{}, err
	}
	return cooOf(t[0], t[1], t[2]), nil
}

// stack makes the outputs a sparse tensor with the rows along its outer dimensions, and room for the largest.
func stack(c *ops.Call, outer dense.Shape, rows []coo) error {
	shape, cells := append(outer.Clone(), make([]int, rows[0].rank())...), 0
	for _, row := range rows {
		for d, size := range row.shape {
			shape[len(outer)+d] = max(shape[len(outer)+d], int(size))
		}
		cells += row.cells
	}
	indices, err := allocInt64s(c, 0, cells, len(shape))
	if err != nil {
		return err
	}
	values, err := c.Alloc(1, cells)
	if err != nil {
		return err
	}
	at, strides := 0, outer.Strides()
	for r, row := range rows {
		dense.Copy(values, at, row.values, 0, row.cells)
		for i := range row.cells {
			index := indices[(at+i)*len(shape):]
			for d, stride := range strides {
				index[d] = int64(r / stride % outer[d])
			}
			copy(index[len(outer):], row.at(i))
		}
		at += row.cells
	}
	return ops.SetInts(c, 2, shape)
}
