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
	r.Add("ResizeBicubic", forward(cubicMethod))
	r.Add("ResizeArea", forward(areaMethod))
	r.Add("ScaleAndTranslate", forward(scaleMethod))
	r.Add("CropAndResize", cropAndResize)
	r.Add("ExtractGlimpse ExtractGlimpseV2", extractGlimpse)

	add := func(names string, build ops.Builder) { r.Add(names, build, ops.HalfViaFloat32) }
	add("ResizeBilinearGrad", backward(linearMethod))
	add("ResizeNearestNeighborGrad", resizeNearestGrad)
	add("ResizeBicubicGrad", backward(cubicMethod))
	add("ScaleAndTranslateGrad", backward(scaleMethod))
	add("CropAndResizeGradImage", cropGradImage)
	add("CropAndResizeGradBoxes", cropGradBoxes)
	add("ImageProjectiveTransformV2 ImageProjectiveTransformV3", projectiveTransform)
	add("FusedResizeAndPadConv2D FusedPadConv2D", resizePadConvolve(r))

	add("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5 "+
		"NonMaxSuppressionWithOverlaps", nonMaxSuppression)
	add("CombinedNonMaxSuppression", combinedSuppression)
	add("DrawBoundingBoxes DrawBoundingBoxesV2", drawBoxes)
	add("SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 StatelessSampleDistortedBoundingBox",
		sampleDistortedBox)

	add("RGBToHSV HSVToRGB", convertColours)
	add("AdjustHue AdjustSaturation", adjustColours)
	add("AdjustContrastv2", adjustContrast)

	r.Add("DecodeImage DecodeJpeg DecodeAndCropJpeg DecodePng DecodeGif DecodeBmp", decodePicture)
	r.Add("ExtractJpegShape", extractJpegShape)
	r.Add("EncodePng", encodePng)
	r.Add("EncodeJpeg EncodeJpegVariableQuality", encodeJpeg)
}

// scalarCost is the cost, for Call.For, of an element in a loop that is not vectorised.
const scalarCost = 8

func floats(t *dense.Tensor) []float32 { return dense.Data[float32](t) }

// needScalars returns an error unless every input from first on can be a scalar.
func needScalars(s *ops.Shapes, first int) error {
	for i := first; i < s.NumIn(); i++ {
		if err := s.Need(i); err != nil {
			return err
		}
	}
	return nil
}
