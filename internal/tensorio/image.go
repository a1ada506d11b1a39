package tensorio

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"io"

	"golang.org/x/image/bmp"

	"github.com/tenon-ml/tenon/internal/codec/jpeg"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

const (
	pngMagic  = "\x89PNG\r\n\x1a\n"
	jpegMagic = jpeg.Magic
)

// decodePicture returns a picture's samples as uint8 or uint16 [height,width,channels].
func (r *Reader) decodePicture(data []byte, channels int) (*dense.Tensor, error) {
	switch {
	case hasPrefix(data, jpegMagic):
		return r.decodeJPEG(data, channels)
	case hasPrefix(data, pngMagic):
		return decodeWith(data, png.DecodeConfig, png.Decode)
	case hasPrefix(data, "GIF8"):
		return decodeWith(data, gif.DecodeConfig, gif.Decode)
	case hasPrefix(data, "BM"):
		return decodeWith(data, bmp.DecodeConfig, bmp.Decode)
	}
	head := string(data[:min(len(data), 16)])
	return nil, invalid("this is not a PNG, JPEG, GIF or BMP picture: it begins with %s", quote(head))
}

// decodeJPEG takes grey from the stored luminance, as TensorFlow does. Mixing the decoded colours would differ.
func (r *Reader) decodeJPEG(data []byte, channels int) (*dense.Tensor, error) {
	var options jpeg.Options
	if stored, err := jpeg.Measure(data); err == nil && stored[2] == 3 && (channels == 1 || channels == 2) {
		options.Channels = 1
		r.notef(turnedGrey)
	}
	pixels, err := jpeg.Decode(data, options)
	return pixels, status.Annotate(err, "the picture can't be decoded")
}

func decodeWith(
	data []byte, measure func(io.Reader) (image.Config, error), decode func(io.Reader) (image.Image, error),
) (*dense.Tensor, error) {
	const mostPixelsPerByte = 8 * 1032 // One bit each, at deflate's best ratio.
	config, err := measure(bytes.NewReader(data))
	if err != nil {
		return nil, invalid("the picture can't be decoded: %v", err)
	}
	if dense.MulSizes(config.Width, config.Height) > dense.MulSizes(len(data), mostPixelsPerByte) {
		return nil, invalid("%d bytes can't hold a picture of %d by %d", len(data), config.Width, config.Height)
	}
	if err := dense.CheckSize(dense.Uint16, dense.Shape{config.Height, config.Width, 4, 4}); err != nil {
		return nil, status.Annotate(err, "the picture is too large")
	}
	picture, err := decode(bytes.NewReader(data))
	if err != nil {
		return nil, invalid("the picture can't be decoded: %v", err)
	}
	return samplesOf(picture)
}

func samplesOf(picture image.Image) (*dense.Tensor, error) {
	bounds, model := picture.Bounds(), picture.ColorModel()
	dtype, channels := dense.Uint8, 3
	if _, paletted := model.(color.Palette); !paletted {
		if model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model {
			dtype = dense.Uint16
		}
		if model == color.GrayModel || model == color.Gray16Model {
			channels = 1
		}
	}
	if opaque, ok := picture.(interface{ Opaque() bool }); ok && !opaque.Opaque() {
		channels = 4
	}
	t, err := dense.New(dtype, dense.Shape{bounds.Dy(), bounds.Dx(), channels})
	if err != nil {
		return nil, err
	}
	i, shift := 0, 16-8*dtype.Size()
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			samples := straightSamples(picture.At(x, y))
			for _, sample := range samples[:channels] {
				t.SetInt(i, int(sample>>shift))
				i++
			}
		}
	}
	return t, nil
}

// straightSamples returns 16-bit red, green, blue and alpha, with the colours not multiplied by alpha.
func straightSamples(c color.Color) [4]uint32 {
	switch c := c.(type) {
	case color.NRGBA:
		return [4]uint32{uint32(c.R) << 8, uint32(c.G) << 8, uint32(c.B) << 8, uint32(c.A) << 8}
	case color.NRGBA64:
		return [4]uint32{uint32(c.R), uint32(c.G), uint32(c.B), uint32(c.A)}
	}
	r, g, b, a := c.RGBA()
	return [4]uint32{r, g, b, a}
}
