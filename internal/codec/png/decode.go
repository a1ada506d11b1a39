package png

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/zlib"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
)

// pass is a grid of pixels that is stored as a picture of its own.
type pass struct{ top, left, down, across int }

var (
	wholePicture = []pass{{0, 0, 1, 1}}
	adam7        = []pass{
		{0, 0, 8, 8}, {0, 4, 8, 8}, {4, 0, 8, 4}, {0, 2, 4, 4}, {2, 0, 4, 2}, {0, 1, 2, 2}, {1, 0, 2, 1},
	}
)

// Decode returns a picture as [height,width,channels] of dtype Uint8 or Uint16. channels is from 1 to 4, or 0 for
// those of the file.
func Decode(data []byte, channels int, dtype dense.DType, l limits.Limits) (*dense.Tensor, error) {
	const bestRatio = 1032 // Of deflate.
	f, err := parse(data)
	if err != nil {
		return nil, err
	}
	if dense.MulSizes(f.rowBytes(f.width), f.height) > dense.MulSizes(len(data), bestRatio) {
		return nil, invalid("%d bytes can't hold a picture %d high and %d wide", len(data), f.height, f.width)
	}
	c := newConverter(f, channels, dtype)
	shape := dense.Shape{f.height, f.width, c.channels}
	if err := l.CheckMemory("the picture", dense.SizeOf(dtype, shape)); err != nil {
		return nil, err
	}
	picture, err := dense.New(dtype, shape)
	if err != nil {
		return nil, err
	}
	if err := c.inflate(picture); err != nil {
		return nil, invalid("the pixels can't be decompressed: %v", err)
	}
	return picture, nil
}

func (f *file) rowBytes(pixels int) int { return (pixels*f.samples()*f.depth + 7) / 8 }

func (c *converter) inflate(picture *dense.Tensor) error {
	stream, err := zlib.NewReader(bytes.NewReader(bytes.Join(c.compressed, nil)))
	if err != nil {
		return err
	}
	passes := wholePicture
	if c.interlaced {
		passes = adam7
	}
	for _, p := range passes {
		pixels := (c.width - p.left + p.across - 1) / p.across
		row, above := make([]byte, 1+c.rowBytes(pixels)), make([]byte, 1+c.rowBytes(pixels))
		for y := p.top; y < c.height && pixels > 0; y += p.down {
			if _, err := io.ReadFull(stream, row); err != nil {
				return err
			}
			if err := unfilter(row[0], row[1:], above[1:], c.rowBytes(1)); err != nil {
				return err
			}
			c.store(picture, y*c.width+p.left, p.across, row[1:], pixels)
			row, above = above, row
		}
	}
	// Spare data does no harm, but the pixels can't be trusted if the checksum is wrong or missing.
	_, err = stream.Read(make([]byte, 1))
	if errors.Is(err, zlib.ErrChecksum) || errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return nil
}
