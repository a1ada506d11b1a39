package op

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

// Padding says what a sliding window does at the edges of an image.
type Padding string

const (
	// Valid keeps the window inside the image, which therefore shrinks.
	Valid Padding = "VALID"
	// Same lets the window overhang, so that at stride 1 the result has the size of the image.
	Same Padding = "SAME"
)

func square(size int) []int { return []int{1, size, size, 1} }

// Conv2D slides a filter [height, width, in, out] over images [batch, height, width, in]. [raw.Conv2D] has dilations,
// and strides that differ by axis.
func Conv2D(s *eager.Scope, images, filter eager.Operand, stride int, padding Padding) *eager.Handle {
	return raw.Conv2D(s, images, filter, square(stride), string(padding))
}

// DepthwiseConv2D is like [Conv2D], but each channel has filters of its own: filter is [height, width, in, multiplier],
// and the result has in * multiplier channels.
func DepthwiseConv2D(s *eager.Scope, images, filter eager.Operand, stride int, padding Padding) *eager.Handle {
	return raw.DepthwiseConv2dNative(s, images, filter, square(stride), string(padding))
}

// MaxPool2D returns the greatest element of each square window of images [batch, height, width, channels].
func MaxPool2D(s *eager.Scope, images eager.Operand, size, stride int, padding Padding) *eager.Handle {
	return raw.MaxPool(s, images, square(size), square(stride), string(padding))
}

// AvgPool2D is like [MaxPool2D] for the mean, to which padding doesn't count.
func AvgPool2D(s *eager.Scope, images eager.Operand, size, stride int, padding Padding) *eager.Handle {
	return raw.AvgPool(s, images, square(size), square(stride), string(padding))
}
