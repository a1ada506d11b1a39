package tensorio

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

const turnedGrey = "turned the picture's colours to grey, because the input has no channels for them"

// layout says how an input holds a picture.
type layout struct {
	batched       bool
	channels      int // Unknown if the input takes any number.
	hasChannels   bool
	channelsFirst bool
}

func layoutOf(want dense.Shape) (l layout, ok bool) {
	isChannels := func(size int) bool { return size >= 1 && size <= 4 }
	switch rank := want.Rank(); {
	case rank == dense.Unknown:
		return layout{batched: true, channels: dense.Unknown, hasChannels: true}, true
	case rank == 2:
		return layout{channels: 1}, true
	case rank != 3 && rank != 4:
		return layout{}, false
	case isChannels(want[rank-1]) || want[rank-1] == dense.Unknown && (rank == 3 || !isChannels(want[1])):
		return layout{batched: rank == 4, channels: want[rank-1], hasChannels: true}, true
	case isChannels(want[rank-3]):
		return layout{batched: rank == 4, channels: want[rank-3], hasChannels: true, channelsFirst: true}, true
	default:
		return layout{batched: true, channels: 1}, rank == 3
	}
}

func (l layout) shape(height, width, channels int) dense.Shape {
	shape := dense.Shape{height, width}
	switch {
	case l.channelsFirst:
		shape = slices.Insert(shape, 0, channels)
	case l.hasChannels:
		shape = append(shape, channels)
	}
	if l.batched {
		shape = slices.Insert(shape, 0, 1)
	}
	return shape
}

// readImage gives a string input the file's bytes, and any other the samples of its pixels as they are stored.
func (r *Reader) readImage(data []byte, input Input) (*dense.Tensor, error) {
	if input.DType == dense.String {
		return readWhole(data, input)
	}
	l, ok := layoutOf(input.Shape)
	if !ok {
		return nil, invalid("input %q is %v %v, which is not the shape of a picture", input.Key, input.DType,
			input.Shape)
	}
	pixels, err := r.decodePicture(data, l.channels)
	if err != nil {
		return nil, err
	}
	height, width := pixels.Shape()[0], pixels.Shape()[1]
	if l.channels == dense.Unknown {
		l.channels = pixels.Shape()[2]
	}
	shape := l.shape(height, width, l.channels)
	if !shape.Compatible(input.Shape) {
		return nil, invalid("input %q: want %v %v, got a picture %d wide and %d high, which is %v; "+
			"resize it as the model's training did", input.Key, input.DType, input.Shape, width, height, shape)
	}
	if pixels, err = r.arrange(pixels, l, input.DType.Size() == 1); err != nil {
		return nil, err
	}
	pixels, err = r.convert(pixels.Reshaped(shape), input.DType)
	return pixels, status.Annotate(err, "input %q", input.Key)
}

// arrange changes the number and place of channels, and if narrow the depth, as TensorFlow's DecodePng does.
func (r *Reader) arrange(pixels *dense.Tensor, l layout, narrow bool) (*dense.Tensor, error) {
	count, stored := pixels.Shape()[:2].Len(), pixels.Shape()[2]
	dtype, shift, opaque := pixels.DType(), 0, 1<<(8*pixels.DType().Size())-1
	switch {
	case dtype == dense.Uint16 && narrow:
		dtype, shift = dense.Uint8, 8
		r.notef("kept the high 8 of the picture's 16 bits")
	case dtype == dense.Uint16:
		r.notef("the picture has 16 bits, so its values run to 65535")
	}
	if stored == 4 && l.channels%2 == 1 {
		r.notef("left out the picture's transparency")
	}
	if stored == l.channels && shift == 0 && !l.channelsFirst {
		return pixels, nil
	}
	out, err := dense.New(dtype, dense.Shape{count * l.channels})
	if err != nil {
		return nil, err
	}
	pixelStride, channelStride := l.channels, 1
	if l.channelsFirst {
		pixelStride, channelStride = 1, count
	}
	lostColour := false
	for i := range count {
		grey := pixels.Int(i * stored)
		samples := [4]int{grey, grey, grey, opaque}
		for c := 1; c < stored; c++ {
			samples[c] = pixels.Int(i*stored + c)
		}
		if l.channels < 3 {
			lostColour = lostColour || samples[1] != grey || samples[2] != grey
			samples[0], samples[1] = luma(samples), samples[3]
		}
		for c, sample := range samples[:l.channels] {
			out.SetInt(i*pixelStride+c*channelStride, sample>>shift)
		}
	}
	if lostColour {
		r.notef(turnedGrey)
	}
	return out, nil
}

// luma weighs red, green and blue as 0.299, 0.587 and 0.114, in libpng's arithmetic.
func luma(rgb [4]int) int { return (9797*rgb[0] + 19234*rgb[1] + 3737*rgb[2]) >> 15 }
