package image

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/codec/bmp"
	"github.com/tenon-ml/tenon/internal/codec/gif"
	"github.com/tenon-ml/tenon/internal/codec/jpeg"
	"github.com/tenon-ml/tenon/internal/codec/png"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// format is a kind of file, with what may be asked of it.
type format struct {
	name, magic string
	channels    []int
	ops         string // Those that take it, besides DecodeImage.
}

var formats = [...]format{
	{"JPEG", jpeg.Magic, []int{0, 1, 3}, "DecodeJpeg DecodePng DecodeGif DecodeAndCropJpeg"},
	{"PNG", png.Magic, []int{0, 1, 3, 4}, "DecodeJpeg DecodePng DecodeGif"},
	{"GIF", gif.Magic, []int{0, 3}, "DecodeJpeg DecodePng DecodeGif"},
	{"BMP", bmp.Magic, []int{0, 3, 4}, "DecodeBmp"},
}

// decoding is any of the ops that decode pictures. Most take other formats than that in their name.
type decoding struct {
	op        string
	channels  int
	dtype     dense.DType
	allFrames bool
	jpeg      jpeg.Options
}

func decodePicture(n *ops.Node) ops.Kernel {
	d := &decoding{op: n.Op(), channels: 3, dtype: n.Out[0], allFrames: true}
	if n.Has("channels") {
		d.channels = n.Int("channels")
	}
	if d.channels < 0 || d.channels == 2 || d.channels > 4 {
		n.Invalidf("channels must be 0, 1, 3 or 4, and is %d", d.channels)
	}
	shape := dense.Shape{dense.Unknown, dense.Unknown, cmp.Or(d.channels, dense.Unknown)}
	switch d.op {
	case "DecodeJpeg", "DecodeAndCropJpeg":
		d.jpeg = jpegOptions(n)
	case "DecodeGif":
		shape = append(dense.Shape{dense.Unknown}, shape...)
	case "DecodeImage":
		if d.allFrames = n.Bool("expand_animations"); d.allFrames {
			shape = dense.AnyShape()
		}
	}
	d.jpeg.Channels = d.channels
	return ops.Kernel{AnyRank: true, Run: d.run, Shape: func(s *ops.Shapes) error {
		if s.Set(0, shape); s.NumIn() > 1 {
			return cmp.Or(s.Need(0), s.Need(1, 4))
		}
		return s.Need(0)
	}}
}

func jpegOptions(n *ops.Node) jpeg.Options {
	ratio, method := n.Int("ratio"), n.String("dct_method")
	if ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8 {
		n.Invalidf("ratio must be 1, 2, 4 or 8, and is %d", ratio)
	}
	if method != "" && method != "INTEGER_FAST" && method != "INTEGER_ACCURATE" {
		n.Invalidf("dct_method must be empty, INTEGER_FAST or INTEGER_ACCURATE, and is %q", method)
	}
	return jpeg.Options{
		Shrink: bits.TrailingZeros(uint(ratio)), Accurate: method == "INTEGER_ACCURATE",
		Blocky: !n.Bool("fancy_upscaling"), Recover: n.Bool("try_recover_truncated"),
		MayLack: max(1-n.Float("acceptable_fraction"), 0),
	}
}

// contents returns the bytes of a scalar string, which must not be modified.
func contents(t *dense.Tensor) []byte {
	text := dense.Data[string](t)[0]
	return unsafe.Slice(unsafe.StringData(text), len(text))
}

func (d *decoding) run(c *ops.Call) error {
	picture, err := d.decode(c)
	if err != nil {
		return err
	}
	switch shape := picture.Shape(); {
	case d.op == "DecodeGif" && len(shape) == 3:
		picture = picture.Reshaped(append(dense.Shape{1}, shape...))
	case len(shape) == 3 || d.op == "DecodeGif" || d.op == "DecodeImage" && d.allFrames:
	case shape[0] != 1:
		return ops.Invalidf("the GIF has %d frames, and only DecodeGif and DecodeImage take several", shape[0])
	default:
		picture = picture.Reshaped(shape[1:])
	}
	if picture.DType() == d.dtype {
		return c.Set(0, picture)
	}
	out, err := c.Alloc(0, picture.Shape()...)
	if err != nil {
		return err
	}
	if d.dtype == dense.Float32 {
		full := int(1)<<(8*picture.DType().Size()) - 1
		vec.Mul.VectorScalar(floats(out), asFloats(picture, 0, floats(out)), float32(1/float64(full)))
		return nil
	}
	deep := dense.Data[uint16](out)
	for i, sample := range picture.Bytes() {
		deep[i] = uint16(sample) << 8
	}
	return nil
}

func (d *decoding) decode(c *ops.Call) (*dense.Tensor, error) {
	text, data := dense.Data[string](c.In[0])[0], contents(c.In[0])
	i := slices.IndexFunc(formats[:], func(f format) bool { return strings.HasPrefix(text, f.magic) })
	if i < 0 {
		return nil, ops.Invalidf("contents must be a JPEG, PNG, GIF or BMP file, and begins with %q",
			text[:min(len(text), 16)])
	}
	switch f := formats[i]; {
	case d.op != "DecodeImage" && !strings.Contains(f.ops, d.op):
		return nil, ops.Invalidf("contents is a %s file, which this op doesn't decode; DecodeImage does", f.name)
	case !slices.Contains(f.channels, d.channels):
		return nil, ops.Invalidf("channels must be one of %v for a %s file, and is %d", f.channels, f.name, d.channels)
	case f.magic == png.Magic && d.dtype == dense.Uint8:
		return png.Decode(data, d.channels, dense.Uint8, c.Env.Limits)
	case f.magic == png.Magic:
		return png.Decode(data, d.channels, dense.Uint16, c.Env.Limits)
	case f.magic == gif.Magic:
		return gif.Decode(data, d.allFrames, c.Env.Limits)
	case f.magic == bmp.Magic:
		return bmp.Decode(data, d.channels)
	}
	options := d.jpeg
	if options.Limits = c.Env.Limits; len(c.In) > 1 {
		w := c.In[1].Ints()
		options.Crop = &jpeg.Window{Top: w[0], Left: w[1], Height: w[2], Width: w[3]}
	}
	return jpeg.Decode(data, options)
}

func extractJpegShape(*ops.Node) ops.Kernel {
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			s.SetDims(0, 3)
			return s.Need(0)
		},
		Run: func(c *ops.Call) error {
			shape, err := jpeg.Measure(contents(c.In[0]))
			for i, size := range shape {
				c.Out[0].SetInt(i, size)
			}
			return err
		},
	}
}
