// Package gif composes the frames of GIF files as TensorFlow does.
//
// Go's image/gif can't stand in: it refuses files that giflib reads, such as those with a frame beyond their screen,
// spare pixels, an unknown extension or no trailer.
package gif

import (
	"compress/lzw"
	"fmt"
	"io"
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/status"
)

// Magic begins every GIF file.
const Magic = "GIF8"

func invalid(err error) error { return status.Errorf(status.InvalidArgument, "GIF: %v", err) }

// Decode returns all frames, or only the first, as uint8 [frames,height,width,3].
//
// The size is that of the largest frame, not the file's screen. Each frame is drawn over the one before, the first
// over black, whatever the file says about disposal. A flaw after the first frame ends the film there.
func Decode(data []byte, all bool, l limits.Limits) (*dense.Tensor, error) {
	s, err := newScanner(data)
	if err != nil {
		return nil, invalid(err)
	}
	// Only decompression shows some flaws. The frames before one may need a smaller canvas, so they are drawn again.
	for most := math.MaxInt; ; {
		shape, sizing, err := measure(s, most)
		if err != nil {
			return nil, invalid(err)
		}
		if !all {
			shape[0] = sizing
		}
		if err := l.CheckMemory("the picture", dense.SizeOf(dense.Uint8, shape)); err != nil {
			return nil, err
		}
		needed := shape[0] // Those that only give the size count towards the limit too, which bounds the time.
		if !all {
			shape[0] = 1
		}
		film, err := dense.New(dense.Uint8, shape)
		if err != nil {
			return nil, err
		}
		switch most, err = compose(film, s, needed); {
		case err == nil:
			return film, nil
		case most == 0 || most == needed:
			return nil, invalid(err)
		}
	}
}

// measure returns the shape of a film of at most so many frames, and how many it takes to reach its height and width.
func measure(s scanner, most int) (shape dense.Shape, sizing int, err error) {
	shape = dense.Shape{0, 0, 0, 3}
	for shape[0] < most {
		f, err := s.next()
		if err != nil && shape[0] == 0 {
			return nil, 0, err
		} else if err != nil {
			break
		}
		if shape[0]++; f.height > shape[1] || f.width > shape[2] {
			shape[1], shape[2], sizing = max(shape[1], f.height), max(shape[2], f.width), shape[0]
		}
	}
	return shape, sizing, nil
}

// compose decompresses count frames, and draws those that the film has room for. It returns how many were whole.
// An error with all of them whole is a colour that is missing.
func compose(film *dense.Tensor, s scanner, count int) (whole int, err error) {
	shape := film.Shape()
	c := &canvas{width: shape[2], indices: make([]byte, shape[2])}
	size := film.Len() / shape[0]
	for i := range count {
		f, err := s.next()
		if err != nil {
			return i, err
		}
		previous := c.pixels
		if c.pixels = nil; i < shape[0] {
			c.pixels = film.Bytes()[i*size:][:size]
			copy(c.pixels, previous)
		}
		if err := c.draw(f); err != nil {
			return i, fmt.Errorf("frame %d can't be decompressed: %w", i, err)
		}
	}
	return count, c.missing
}

// canvas is where frames are drawn.
type canvas struct {
	width           int
	pixels, indices []byte
	codes           chain
	stream          lzw.Reader
	missing         error // Tells of the first colour that a frame lacked.
}

// pass is a set of rows that are stored together.
type pass struct{ top, down int }

var (
	allRows    = []pass{{0, 1}}
	interlaced = []pass{{0, 8}, {4, 8}, {2, 4}, {1, 2}}
)

func (c *canvas) draw(f frame) error {
	passes := allRows
	if f.interlaced {
		passes = interlaced
	}
	c.codes = f.codes
	c.stream.Reset(&c.codes, lzw.LSB, f.bits)
	shown := max(min(f.width, c.width-f.left), 0)
	for _, p := range passes {
		for y := p.top; y < f.height; y += p.down {
			if _, err := io.ReadFull(&c.stream, c.indices[:f.width]); err != nil {
				return err
			}
			if top := f.top + y; top < len(c.pixels)/(3*c.width) && shown > 0 && c.missing == nil {
				c.missing = f.paint(c.pixels[3*(top*c.width+f.left):], c.indices[:shown])
			}
		}
	}
	return nil
}

func (f *frame) paint(row, indices []byte) error {
	for x, index := range indices {
		switch at := 3 * int(index); {
		case int(index) == f.clear:
		case at >= len(f.colours):
			return fmt.Errorf("a pixel has colour %d, and its frame has %d colours", index, len(f.colours)/3)
		default:
			*(*[3]byte)(row[3*x:]) = [3]byte(f.colours[at:])
		}
	}
	return nil
}
