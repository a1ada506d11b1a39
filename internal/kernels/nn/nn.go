// Package nn holds the layers of neural networks that multiply no matrices: pools, biases, normalisations, softmax,
// losses and sequence decoders, with their gradients.
package nn

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("MaxPool MaxPoolV2 MaxPool3D", maxPool, ops.HalfViaFloat32)
	r.Add("AvgPool AvgPool3D", avgPool, ops.HalfViaFloat32)
	r.Add("BiasAdd BiasAddV1", biasAdd, ops.HalfViaFloat32)
	r.Add("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 _FusedBatchNormEx", batchNorm, ops.HalfViaFloat32)
	r.Add("Softmax LogSoftmax", softmax, ops.HalfViaFloat32)
}

// scalarCost is the cost, for Call.For, of an element in a loop that is not vectorised.
const scalarCost = 8

func floats(t *dense.Tensor) []float32 { return dense.Data[float32](t) }

// needShape returns an error unless input i can have the wanted shape.
func needShape(s *ops.Shapes, i int, want dense.Shape) error {
	if !s.In(i).Compatible(want) {
		return ops.Invalidf("%s must have the shape %v, and has %v", s.Name(i), want, s.In(i))
	}
	return nil
}

// needShapes is needShape for several inputs.
func needShapes(s *ops.Shapes, want dense.Shape, inputs ...int) error {
	for _, i := range inputs {
		if err := needShape(s, i, want); err != nil {
			return err
		}
	}
	return nil
}
