// Package image holds the ops on pictures: resizing and warping, boxes, colour, and the file formats.
package image

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("ResizeBilinear", resizeBilinear)
	r.Add("ResizeNearestNeighbor", resizeNearest)
}

// scalarCost is the cost, for Call.For, of an element in a loop that is not vectorised.
const scalarCost = 8

func floats(t *dense.Tensor) []float32 { return dense.Data[float32](t) }
