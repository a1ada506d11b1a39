package gif

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// frame is one picture of a file, still compressed.
type frame struct {
	left, top, width, height int
	interlaced               bool
	colours                  []byte // Red, green and blue of each.
	clear                    int    // The index that is transparent, or -1.
	bits                     int    // Of an index, as it is compressed.
	codes                    chain
}

// scanner finds the frames of a file. A copy goes on from the same place.
type scanner struct {
	rest, colours []byte
}

var errCut = errors.New("the file ends early")

func newScanner(data []byte) (s scanner, err error) {
	s.rest = data
	screen, err := s.take(13)
	if err == nil {
		s.colours, err = s.takeColours(screen[10])
	}
	return s, err
}

func (s *scanner) take(n int) ([]byte, error) {
	if n > len(s.rest) {
		return nil, errCut
	}
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken, nil
}

// takeColours returns the table that the flags announce, which may be empty.
func (s *scanner) takeColours(flags byte) ([]byte, error) {
	return s.take(int(flags>>7) * (6 << (flags & 7)))
}

// takeBlocks returns blocks with their sizes, and the 0 that ends them.
func (s *scanner) takeBlocks() ([]byte, error) {
	end := 0
	for end < len(s.rest) && s.rest[end] != 0 {
		end += 1 + int(s.rest[end])
	}
	return s.take(end + 1)
}

// next returns the next frame, or an error at a flaw or at the file's end.
func (s *scanner) next() (frame, error) {
	const control = 0xf9
	transparent, controlled := -1, false
	for len(s.rest) > 2 && s.rest[0] == '!' {
		label := s.rest[1]
		s.rest = s.rest[2:]
		blocks, err := s.takeBlocks()
		if err != nil {
			return frame{}, err
		}
		if label == control && !controlled { // Only the first counts, even if it is malformed.
			if controlled = true; blocks[0] == 4 && blocks[1]&1 != 0 {
				transparent = int(blocks[4])
			}
		}
	}
	if len(s.rest) > 0 && s.rest[0] != ',' {
		return frame{}, fmt.Errorf("a frame must begin with %q, and %q is there", ',', s.rest[0])
	}
	return s.takeFrame(transparent)
}

func (s *scanner) takeFrame(transparent int) (frame, error) {
	const bestRatio = 4096 // No code stands for more pixels.
	head, err := s.take(10)
	if err != nil {
		return frame{}, err
	}
	field := func(at int) int { return int(binary.LittleEndian.Uint16(head[at:])) }
	f := frame{
		left: field(1), top: field(3), width: field(5), height: field(7), interlaced: head[9]&0x40 != 0, clear: transparent,
	}
	if f.colours, err = s.takeColours(head[9]); err != nil {
		return f, err
	}
	if len(f.colours) == 0 {
		f.colours = s.colours
	}
	bits, err := s.take(1)
	if err != nil {
		return f, err
	}
	f.bits = int(bits[0])
	if f.codes.rest, err = s.takeBlocks(); err != nil {
		return f, err
	}
	if pixels := int64(f.width) * int64(f.height); pixels == 0 || pixels > int64(len(f.codes.rest))*bestRatio {
		return f, fmt.Errorf("%d bytes can't be a frame %d high and %d wide", len(f.codes.rest), f.height, f.width)
	}
	return f, nil
}

// chain reads the content of what takeBlocks returned.
type chain struct {
	rest    []byte
	inBlock byte // How many bytes are left before the next size.
}

// ReadByte is the only method that compress/lzw calls.
func (c *chain) ReadByte() (byte, error) {
	if c.inBlock == 0 {
		if c.rest[0] == 0 {
			return 0, io.EOF
		}
		c.inBlock, c.rest = c.rest[0], c.rest[1:]
	}
	b := c.rest[0]
	c.inBlock, c.rest = c.inBlock-1, c.rest[1:]
	return b, nil
}

// Read gives one byte at a time.
func (c *chain) Read(p []byte) (n int, err error) {
	if len(p) > 0 {
		if p[0], err = c.ReadByte(); err == nil {
			n = 1
		}
	}
	return n, err
}
