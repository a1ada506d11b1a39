// Package nn holds the layers of neural networks that multiply no matrices: pools, biases, normalisations, softmax,
// losses and sequence decoders, with their gradients.
package nn

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	add := func(names string, build ops.Builder) { r.Add(names, build, ops.HalfViaFloat32) }
	add("MaxPool MaxPoolV2 MaxPool3D", maxPool)
	add("MaxPoolWithArgmax", maxPoolWithArgmax)
	add("MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad MaxPoolGradGrad MaxPoolGradGradV2 MaxPool3DGradGrad", maxPoolGrad)
	add("MaxPoolGradWithArgmax MaxPoolGradGradWithArgmax", maxPoolGradWithArgmax)
	add("AvgPool AvgPool3D", avgPool)
	add("AvgPoolGrad AvgPool3DGrad", avgPoolGrad)
	r.Add("FractionalAvgPool FractionalMaxPool", fractionalPool)
	add("Dilation2D", dilation)
	add("Dilation2DBackpropInput Dilation2DBackpropFilter", dilationGrad)
	r.Add("ExtractImagePatches ExtractVolumePatches", extractPatches)
	r.Add("DataFormatDimMap", mapAxes)
	r.Add("DataFormatVecPermute", permuteByFormat)

	add("BiasAdd BiasAddV1", biasAdd)
	add("BiasAddGrad", biasAddGrad)
	add("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 _FusedBatchNormEx", batchNorm)
	add("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", batchNormGrad)
	add("BatchNormWithGlobalNormalization", globalNorm)
	add("LRN LRNGrad", localResponse)

	add("Softmax LogSoftmax", softmax)
	add("SoftmaxCrossEntropyWithLogits", crossEntropy)
	add("SparseSoftmaxCrossEntropyWithLogits", sparseCrossEntropy)
	add("L2Loss", l2Loss)
	r.Add("CTCGreedyDecoder", ctcGreedy)
	r.Add("CTCBeamSearchDecoder", ctcBeamSearch)
	r.Add("CTCLoss", ctcLoss)
}

// scalarCost is the cost, for Call.For, of an element in a loop that is not vectorised.
const scalarCost = 8

func floats(t *dense.Tensor) []float32 { return dense.Data[float32](t) }

// needShapes is needShape for several inputs.
func needShapes(s *ops.Shapes, want dense.Shape, inputs ...int) error {
	for _, i := range inputs {
		if err := s.Need(i, want...); err != nil {
			return err
		}
	}
	return nil
}
