// Package png reads and writes PNG files as TensorFlow does.
//
// Go's image/png can't stand in: it writes no grey with alpha, hides the gamma that libpng's conversion to grey
// depends on, and refuses flaws in optional chunks that libpng passes over.
package png

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/tenon-ml/tenon/status"
)

// Magic begins every PNG file.
const Magic = "\x89PNG\r\n\x1a\n"

// The bits of a colour type.
const (
	usesPalette = 1
	hasColour   = 2
	hasAlpha    = 4
)

// longestSide is libpng's limit.
const longestSide = 1_000_000

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, "PNG: "+format, args...)
}

// file is the content of the chunks that bear on pixels.
type file struct {
	height, width         int
	depth                 int // The bits of a sample.
	colourType            byte
	interlaced            bool
	palette, transparency []byte
	gamma                 float64 // Or 0.
	compressed            [][]byte
}

// samples returns how many a stored pixel has.
func (f *file) samples() int {
	if f.colourType&usesPalette != 0 {
		return 1
	}
	return 1 + int(f.colourType&hasColour) + int(f.colourType&hasAlpha)/hasAlpha
}

func parse(data []byte) (*file, error) {
	if len(data) < len(Magic) || string(data[:len(Magic)]) != Magic {
		return nil, invalid("the file doesn't begin as one does, but with %q", data[:min(len(data), 8)])
	}
	f := new(file)
	for data = data[len(Magic):]; ; {
		if len(data) < 12 || uint64(binary.BigEndian.Uint32(data)) > uint64(len(data)-12) {
			return nil, invalid("the file ends early")
		}
		end := 8 + int(binary.BigEndian.Uint32(data))
		name, body := string(data[4:8]), data[8:end]
		intact, optional := crc32.ChecksumIEEE(data[4:end]) == binary.BigEndian.Uint32(data[end:]), name[0] >= 'a'
		switch data = data[end+4:]; {
		case (name == "IHDR") != (f.depth == 0):
			return nil, invalid("there must be one IHDR chunk, at the start, and %q is out of place", name)
		case optional:
			if intact && f.compressed == nil {
				f.parseOptional(name, body)
			}
		case !intact:
			return nil, invalid("the checksum of chunk %q is wrong", name)
		case name == "IHDR":
			if err := f.parseHeader(body); err != nil {
				return nil, err
			}
		case name == "PLTE":
			f.palette = body
		case name == "IDAT":
			f.compressed = append(f.compressed, body)
		case name != "IEND":
			return nil, invalid("chunk %q is not known, and can't be skipped", name)
		case f.colourType&usesPalette != 0 && (len(f.palette) == 0 || len(f.palette)%3 != 0 || len(f.palette) > 3*256):
			return nil, invalid("a palette can't have %d bytes", len(f.palette))
		default:
			return f, nil
		}
	}
}

func (f *file) parseHeader(body []byte) error {
	const mostPixels = 1<<29 - 1 // TensorFlow's limit.
	if len(body) != 13 || body[10] != 0 || body[11] != 0 || body[12] > 1 {
		return invalid("the IHDR chunk is malformed")
	}
	width, height := uint64(binary.BigEndian.Uint32(body)), uint64(binary.BigEndian.Uint32(body[4:]))
	if min(width, height) == 0 || max(width, height) > longestSide || width*height > mostPixels {
		return invalid("a picture can't be %d high and %d wide", height, width)
	}
	f.height, f.width = int(height), int(width)
	f.depth, f.colourType, f.interlaced = int(body[8]), body[9], body[12] == 1
	depths := [8]int{0: 1 | 2 | 4 | 8 | 16, 2: 8 | 16, 3: 1 | 2 | 4 | 8, 4: 8 | 16, 6: 8 | 16}
	if f.colourType > 7 || f.depth&(f.depth-1) != 0 || depths[f.colourType]&f.depth == 0 {
		return invalid("colour type %d can't have samples of %d bits", f.colourType, f.depth)
	}
	return nil
}

func (f *file) parseOptional(name string, body []byte) {
	const gammaOfSRGB = 0.45455
	switch {
	case name == "tRNS" && f.colourType&usesPalette != 0:
		if len(body) > 0 && len(body) <= len(f.palette)/3 {
			f.transparency = body
		}
	case name == "tRNS" && f.colourType&hasAlpha == 0 && len(body) == 2*f.samples():
		f.transparency = body
	case f.palette != nil: // The others count only before it.
	case name == "gAMA" && len(body) == 4 && f.gamma == 0:
		f.gamma = float64(binary.BigEndian.Uint32(body)) / 1e5
	case name == "sRGB":
		f.gamma = gammaOfSRGB
	}
}
