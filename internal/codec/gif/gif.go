// Package gif composes the frames of GIF files as TensorFlow does.
package gif

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/gif"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/status"
)

// Magic begins every GIF file.
const Magic = "GIF8"

// Decode returns all frames, or only the first, as uint8 [frames,height,width,3].
//
// The size is that of the largest frame, not the file's screen. Each frame is drawn over the one before, the first
// over black, whatever the file says about disposal.
func Decode(data []byte, all bool, l limits.Limits) (*dense.Tensor, error) {
	if err := l.CheckMemory("decoding the picture", measure(data, all)); err != nil {
		return nil, err
	}
	frames, err := readFrames(data, all)
	if err != nil {
		return nil, status.Errorf(status.InvalidArgument, "GIF: %s", status.Message(err))
	}
	var canvas image.Rectangle
	for _, frame := range frames {
		canvas.Max = image.Pt(max(canvas.Max.X, frame.Rect.Dx()), max(canvas.Max.Y, frame.Rect.Dy()))
	}
	film, err := dense.New(dense.Uint8, dense.Shape{len(frames), canvas.Dy(), canvas.Dx(), 3})
	if err != nil {
		return nil, err
	}
	var previous []byte
	for i, frame := range frames {
		pixels := film.Bytes()[i*film.Len()/len(frames):][:film.Len()/len(frames)]
		copy(pixels, previous)
		draw(pixels, canvas, frame)
		previous = pixels
	}
	return film, nil
}

// measure returns the bytes that decoding takes, as far as the file's blocks can be followed.
func measure(data []byte, all bool) int {
	const screenBytes, frameBytes, paletteCost = 13, 10, 8 << 10
	palette := func(flags byte) int { return int(flags>>7) * (6 << (flags & 7)) }
	if len(data) < screenBytes {
		return 0
	}
	frames, width, height := 0, 0, 0
	for at := screenBytes + palette(data[10]); at+frameBytes <= len(data) && (all || frames == 0); at++ {
		if block := data[at:]; block[0] == ',' {
			frames++
			width = max(width, int(binary.LittleEndian.Uint16(block[5:])))
			height = max(height, int(binary.LittleEndian.Uint16(block[7:])))
			at += frameBytes + palette(block[9]) + 1
		} else if at += 2; block[0] != '!' {
			break
		}
		for at < len(data) && data[at] != 0 {
			at += 1 + int(data[at])
		}
	}
	return dense.MulSizes(frames, dense.AddSizes(dense.MulSizes(4*width, height), paletteCost))
}

func readFrames(data []byte, all bool) ([]*image.Paletted, error) {
	const bestRatio = 4096 // No code stands for more pixels.
	screen, err := gif.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if dense.MulSizes(screen.Width, screen.Height) > dense.MulSizes(len(data), bestRatio) {
		return nil, status.Errorf(status.InvalidArgument, "%d bytes can't hold a picture %d high and %d wide",
			len(data), screen.Height, screen.Width)
	}
	if !all {
		first, err := gif.Decode(bytes.NewReader(data))
		frame, _ := first.(*image.Paletted)
		return []*image.Paletted{frame}, err
	}
	film, err := gif.DecodeAll(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return film.Image, nil
}

func draw(pixels []byte, canvas image.Rectangle, frame *image.Paletted) {
	var palette [256]color.RGBA
	for i, c := range frame.Palette {
		palette[i] = color.RGBAModel.Convert(c).(color.RGBA)
	}
	area := frame.Rect.Intersect(canvas)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		row := pixels[3*(y*canvas.Dx()+area.Min.X):]
		for x, index := range frame.Pix[frame.PixOffset(area.Min.X, y):][:area.Dx()] {
			if c := palette[index]; c.A != 0 {
				row[3*x], row[3*x+1], row[3*x+2] = c.R, c.G, c.B
			}
		}
	}
}
