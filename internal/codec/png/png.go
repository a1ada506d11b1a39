// Package png reads and writes PNG files as TensorFlow does.
//
// Go's image/png can't stand in: it writes no grey with alpha, hides the gamma that libpng's conversion to grey
// depends on, and refuses flaws in optional chunks that libpng passes over.
package png

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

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
	gamma                 int // In units of 1/gammaOfOne, or 0.
	significant           int // How many bits of a colour's samples are, or 0.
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
	f, previous := new(file), ""
	for data = data[len(Magic):]; ; {
		if len(data) < 12 || uint64(binary.BigEndian.Uint32(data)) > uint64(len(data)-12) {
			return nil, invalid("the file ends early")
		}
		end := 8 + int(binary.BigEndian.Uint32(data))
		name, body := string(data[4:8]), data[8:end]
		intact, optional := crc32.ChecksumIEEE(data[4:end]) == binary.BigEndian.Uint32(data[end:]), name[0] >= 'a'
		var err error
		switch data = data[end+4:]; {
		case !isChunkName(name):
			err = invalid("a chunk can't have the name %q", name)
		case !optional && (name == "IHDR") != (f.depth == 0):
			err = invalid("there must be one IHDR chunk, at the start, and %q is out of place", name)
		case optional || name == "PLTE" && f.colourType&usesPalette == 0:
			if intact && f.depth > 0 && f.compressed == nil {
				f.parseOptional(name, body)
			}
		case name == "IEND":
			return f, nil
		case !intact:
			err = invalid("the checksum of chunk %q is wrong", name)
		case name != "IDAT" || f.compressed == nil || previous == "IDAT":
			err = f.parseCritical(name, body)
		default:
			continue // Only the first run of IDAT chunks holds pixels.
		}
		if previous = name; err != nil {
			return nil, err
		}
	}
}

// isChunkName reports whether a name is of letters, of which the third is a capital.
func isChunkName(name string) bool {
	isOther := func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' }
	return !strings.ContainsFunc(name, isOther) && name[2] < 'a'
}

func isPalette(body []byte) bool { return len(body) > 0 && len(body)%3 == 0 && len(body) <= 3*256 }

func (f *file) parseCritical(name string, body []byte) error {
	switch {
	case name == "IHDR":
		return f.parseHeader(body)
	case name == "PLTE" && f.palette != nil, name == "IDAT" && f.colourType&usesPalette != 0 && f.palette == nil:
		return invalid("there must be one PLTE chunk, before the pixels")
	case name == "PLTE" && !isPalette(body):
		return invalid("a palette can't have %d bytes", len(body))
	case name == "PLTE":
		f.palette = body[:min(len(body), 3<<f.depth)]
	case name == "IDAT":
		f.compressed = append(f.compressed, body)
	default:
		return invalid("chunk %q is not known, and can't be skipped", name)
	}
	return nil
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

// parseOptional passes over a chunk that is malformed, repeated or out of place.
func (f *file) parseOptional(name string, body []byte) {
	const gammaOfSRGB, lastIntent = 45455, 3
	switch {
	case name == "tRNS" && f.transparency != nil:
	case name == "tRNS" && f.colourType&usesPalette != 0:
		if len(body) > 0 && len(body) <= len(f.palette)/3 {
			f.transparency = body
		}
	case name == "tRNS" && f.colourType&hasAlpha == 0 && len(body) == 2*f.samples():
		f.transparency = body
	case f.palette != nil: // The others count only before it.
	case name == "PLTE" && isPalette(body):
		f.palette = body
	case name == "gAMA" && len(body) == 4 && f.gamma == 0:
		f.gamma = int(max(int32(binary.BigEndian.Uint32(body)), 0))
	case name == "sRGB" && len(body) == 1 && body[0] <= lastIntent:
		f.gamma = gammaOfSRGB
	case name == "sBIT" && len(body) == f.samples() && len(body) >= 3 && f.significant == 0:
		if slices.Min(body) > 0 && int(slices.Max(body)) <= f.depth {
			f.significant = int(slices.Max(body[:3]))
		}
	}
}
