package main

// #include "tenon.h"
import "C"

import (
	"fmt"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// shapeInference is one call of a shape function.
type shapeInference struct {
	node    *ops.Node
	in, out []dense.Shape
}

func newShapeHandle(shape dense.Shape) *C.TF_ShapeHandle { return newObject[C.TF_ShapeHandle](&shape) }

// shapeIn returns the place of a handle's shape, whose sizes never change.
func shapeIn(handle *C.TF_ShapeHandle) *dense.Shape { return valueOf[*dense.Shape](handle) }

//export TF_NewShapeHandle
func TF_NewShapeHandle() *C.TF_ShapeHandle {
	defer guard(nil)
	return newShapeHandle(dense.AnyShape())
}

//export TF_ShapeInferenceContextScalar
func TF_ShapeInferenceContextScalar(c *C.TF_ShapeInferenceContext) *C.TF_ShapeHandle {
	defer guard(nil)
	return newShapeHandle(dense.Shape{})
}

//export TF_ShapeInferenceContextVectorFromSize
func TF_ShapeInferenceContextVectorFromSize(c *C.TF_ShapeInferenceContext, size C.size_t) *C.TF_ShapeHandle {
	defer guard(nil)
	return newShapeHandle(dense.Shape{max(int(size), dense.Unknown)})
}

//export TF_DeleteShapeHandle
func TF_DeleteShapeHandle(handle *C.TF_ShapeHandle) {
	defer guard(nil)
	deleteObject(handle)
}

//export TF_ShapeInferenceContextNumInputs
func TF_ShapeInferenceContextNumInputs(c *C.TF_ShapeInferenceContext) C.int64_t {
	defer guard(nil)
	return C.int64_t(len(valueOf[*shapeInference](c).in))
}

//export TF_ShapeInferenceContextGetInput
func TF_ShapeInferenceContextGetInput(
	c *C.TF_ShapeInferenceContext, index C.int, result *C.TF_ShapeHandle, s *C.TF_Status,
) {
	run(s, func() error {
		in := valueOf[*shapeInference](c).in
		if index < 0 || int(index) >= len(in) {
			return invalidf("there are %d inputs, and no input %d", len(in), index)
		}
		*shapeIn(result) = in[index]
		return nil
	})
}

//export TF_ShapeInferenceContextSetOutput
func TF_ShapeInferenceContextSetOutput(
	c *C.TF_ShapeInferenceContext, index C.int, shape *C.TF_ShapeHandle, s *C.TF_Status,
) {
	run(s, func() error {
		out := valueOf[*shapeInference](c).out
		if index < 0 || int(index) >= len(out) {
			return invalidf("there are %d outputs, and no output %d", len(out), index)
		}
		out[index] = *shapeIn(shape)
		return nil
	})
}

//export TF_ShapeInferenceContextSetUnknownShape
func TF_ShapeInferenceContextSetUnknownShape(c *C.TF_ShapeInferenceContext, s *C.TF_Status) {
	run(s, func() error {
		out := valueOf[*shapeInference](c).out
		for i := range out {
			out[i] = dense.AnyShape()
		}
		return nil
	})
}

//export TF_ShapeInferenceContext_GetAttrType
func TF_ShapeInferenceContext_GetAttrType(
	c *C.TF_ShapeInferenceContext, name *C.const_char, result *C.TF_DataType, s *C.TF_Status,
) {
	run(s, func() error {
		value, err := kernelAttr(valueOf[*shapeInference](c).node, name, "type")
		if err == nil {
			*required(result) = C.TF_DataType(value.GetType())
		}
		return err
	})
}

//export TF_ShapeInferenceContextRank
func TF_ShapeInferenceContextRank(c *C.TF_ShapeInferenceContext, shape *C.TF_ShapeHandle) C.int64_t {
	defer guard(nil)
	return C.int64_t(shapeIn(shape).Rank())
}

//export TF_ShapeInferenceContextRankKnown
func TF_ShapeInferenceContextRankKnown(c *C.TF_ShapeInferenceContext, shape *C.TF_ShapeHandle) C.int {
	defer guard(nil)
	return C.int(cBool(shapeIn(shape).HasRank()))
}

// withRank gives result a shape whose rank is within bounds, or an unknown one if there is no such shape.
func withRank(handle *C.TF_ShapeHandle, least, most C.int64_t, wanted string, result *C.TF_ShapeHandle) error {
	shape, rank := *shapeIn(handle), C.int64_t(shapeIn(handle).Rank())
	*shapeIn(result) = dense.AnyShape()
	switch {
	case most < 0 || least > dense.MaxRank || shape.HasRank() && (rank < least || rank > most):
		return invalidf("want a shape of %s, got %v", wanted, shape)
	case shape.HasRank():
		*shapeIn(result) = shape
	case least == most:
		*shapeIn(result) = dense.OfRank(int(least))
	}
	return nil
}

//export TF_ShapeInferenceContextWithRank
func TF_ShapeInferenceContextWithRank(
	c *C.TF_ShapeInferenceContext, shape *C.TF_ShapeHandle, rank C.int64_t, result *C.TF_ShapeHandle, s *C.TF_Status,
) {
	run(s, func() error { return withRank(shape, rank, rank, fmt.Sprintf("rank %d", rank), result) })
}

//export TF_ShapeInferenceContextWithRankAtLeast
func TF_ShapeInferenceContextWithRankAtLeast(
	c *C.TF_ShapeInferenceContext, shape *C.TF_ShapeHandle, rank C.int64_t, result *C.TF_ShapeHandle, s *C.TF_Status,
) {
	run(s, func() error {
		return withRank(shape, rank, dense.MaxRank, fmt.Sprintf("rank %d or more", rank), result)
	})
}

//export TF_ShapeInferenceContextWithRankAtMost
func TF_ShapeInferenceContextWithRankAtMost(
	c *C.TF_ShapeInferenceContext, shape *C.TF_ShapeHandle, rank C.int64_t, result *C.TF_ShapeHandle, s *C.TF_Status,
) {
	run(s, func() error { return withRank(shape, 0, rank, fmt.Sprintf("rank %d or less", rank), result) })
}

//export TF_ShapeInferenceContextSubshape
func TF_ShapeInferenceContextSubshape(
	c *C.TF_ShapeInferenceContext, handle *C.TF_ShapeHandle, start, end C.int64_t, result *C.TF_ShapeHandle,
	s *C.TF_Status,
) {
	run(s, func() error {
		shape := *shapeIn(handle)
		if *shapeIn(result) = dense.AnyShape(); !shape.HasRank() {
			return nil
		}
		position := func(i C.int64_t) int {
			if i < 0 {
				return int(i) + len(shape)
			}
			return min(int(i), len(shape))
		}
		if position(start) < 0 || position(start) > position(end) {
			return invalidf("the shape %v has no part from %d up to %d", shape, start, end)
		}
		*shapeIn(result) = shape[position(start):position(end)]
		return nil
	})
}

//export TF_ShapeInferenceContextConcatenateShapes
func TF_ShapeInferenceContextConcatenateShapes(
	c *C.TF_ShapeInferenceContext, first, second, result *C.TF_ShapeHandle, s *C.TF_Status,
) {
	run(s, func() error {
		a, b := *shapeIn(first), *shapeIn(second)
		if *shapeIn(result) = dense.AnyShape(); a.HasRank() && b.HasRank() {
			*shapeIn(result) = slices.Concat(a, b)
		}
		return nil
	})
}

//export TF_ShapeInferenceContextDim
func TF_ShapeInferenceContextDim(
	c *C.TF_ShapeInferenceContext, handle *C.TF_ShapeHandle, position C.int64_t, result *C.TF_DimensionHandle,
) {
	defer guard(nil)
	shape, i := *shapeIn(handle), int(position)
	if i < 0 {
		i += len(shape)
	}
	if required(result).size = dense.Unknown; shape.HasRank() && i >= 0 && i < len(shape) {
		result.size = C.int64_t(shape[i])
	}
}
