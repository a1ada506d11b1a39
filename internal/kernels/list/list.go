// Package list has the ops on containers of tensors: tensor lists, optionals, tensor arrays and stacks.
//
// The shape rules here speak only at compile time. A run goes by the container that it is given, so that a loop
// binds each step once, whatever the index or length.
package list

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/variant"
)

// Register adds the family's ops to r.
func Register(r *ops.Registry) {
	r.Add("EmptyTensorList", empty)
	r.Add("TensorListReserve", reserve)
	r.Add("TensorListFromTensor", fromTensor)
	r.Add("TensorListSplit", split)
	r.Add("TensorListScatter TensorListScatterV2", scatter)
	r.Add("TensorListScatterIntoExistingList", scatterInto)
	r.Add("TensorListSetItem", setItem)
	r.Add("TensorListPushBack", pushBack)
	r.Add("TensorListPushBackBatch", pushBackBatch)
	r.Add("TensorListPopBack", popBack)
	r.Add("TensorListResize", resize)
	r.Add("TensorListConcatLists", concatLists)
	r.Add("TensorListLength", length)
	r.Add("TensorListElementShape", elementShape)
	r.Add("TensorListGetItem", getItem)
	r.Add("TensorListStack", stack)
	r.Add("TensorListGather", gather)
	r.Add("TensorListConcat TensorListConcatV2", concat)

	r.Add("OptionalFromValue OptionalNone", optional)
	r.Add("OptionalHasValue", optionalHasValue)
	r.Add("OptionalGetValue", optionalValue)

	r.Add("TensorArrayV2 TensorArrayV3", newArray)
	r.Add("TensorArrayGradV2 TensorArrayGradV3 TensorArrayGradWithShape", arrayGrad)
	r.Add("TensorArrayWriteV2 TensorArrayWriteV3", arrayWrite)
	r.Add("TensorArrayScatterV2 TensorArrayScatterV3", arrayScatter)
	r.Add("TensorArraySplitV2 TensorArraySplitV3", arraySplit)
	r.Add("TensorArrayReadV2 TensorArrayReadV3", arrayRead)
	r.Add("TensorArrayGatherV2 TensorArrayGatherV3", arrayGather)
	r.Add("TensorArrayConcatV2 TensorArrayConcatV3", arrayConcat)
	r.Add("TensorArraySizeV2 TensorArraySizeV3", arraySize)
	r.Add("TensorArrayCloseV2 TensorArrayCloseV3", arrayClose)

	r.Add("Stack StackV2", newStack)
	r.Add("StackPush StackPushV2", stackPush)
	r.Add("StackPop StackPopV2", stackPop)
	r.Add("StackClose StackCloseV2", stackClose)
}

// maker returns the kernel of an op whose one output is a list, of which infer tells what it can.
func maker(infer func(s *ops.Shapes) *ops.ListInfo, build func(c *ops.Call) (*variant.List, error)) ops.Kernel {
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			if s.SetList(0, nil); !s.Binding() {
				s.SetList(0, infer(s))
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			l, err := build(c)
			dense.Data[any](c.Out[0])[0] = l
			return err
		},
	}
}

// reader returns the kernel of an op that reads the list of dtype in input 0, and makes its outputs itself.
func reader(dtype dense.DType, infer func(s *ops.Shapes), read func(c *ops.Call, l *variant.List) error) ops.Kernel {
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			if !s.Binding() {
				infer(s)
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			l, err := operand(c, dtype)
			if err != nil {
				return err
			}
			return read(c, l)
		},
	}
}

// operand returns the list in input 0, whose items must be of dtype unless that is Invalid.
func operand(c *ops.Call, dtype dense.DType) (*variant.List, error) {
	if c.In[0].Len() != 1 {
		return nil, ops.Invalidf("the list must be a scalar, and has the shape %v", c.In[0].Shape())
	}
	return unbox(c.In[0].Boxed(), dtype)
}

func unbox(boxed any, dtype dense.DType) (*variant.List, error) {
	l, ok := boxed.(*variant.List)
	switch {
	case !ok || l == nil:
		return nil, ops.Invalidf("the variant is not a tensor list")
	case dtype != dense.Invalid && l.DType() != dtype:
		return nil, ops.Invalidf("want a list of %v, got one of %v", dtype, l.DType())
	}
	return l, nil
}

// scalar returns the value of an integer operand.
func scalar(t *dense.Tensor, name string) (int, error) {
	if t.Len() != 1 {
		return 0, ops.Invalidf("%s must be a scalar, and has the shape %v", name, t.Shape())
	}
	return t.Int(0), nil
}

// partialShape reads an element_shape operand: -1 for any shape, or a vector of sizes that may be -1.
func partialShape(t *dense.Tensor) (dense.Shape, error) {
	if t.Rank() == 0 && t.Int(0) == dense.Unknown {
		return dense.AnyShape(), nil
	}
	if t.Rank() != 1 || t.Len() > dense.MaxRank {
		return nil, ops.Invalidf("element_shape must be -1 or a vector of sizes, and is %v", t)
	}
	shape := t.Ints()
	for _, size := range shape {
		if size < dense.Unknown {
			return nil, ops.Invalidf("element_shape has a size below -1: %v", shape)
		}
	}
	return shape, nil
}
