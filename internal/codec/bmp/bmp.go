// Package bmp reads uncompressed BMP files as TensorFlow does.
package bmp

import (
	"encoding/binary"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Magic begins every BMP file.
const Magic = "BM"

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, "BMP: "+format, args...)
}

// Decode returns a picture as uint8 [height,width,channels]. channels is 3, 4, or 0 for those of the file. Pixels of
// 8 bits are taken for grey, whatever their palette.
func Decode(data []byte, channels int) (*dense.Tensor, error) {
	const headerBytes = 32
	if len(data) < headerBytes {
		return nil, invalid("the header needs %d bytes, and the file has %d", headerBytes, len(data))
	}
	field := func(at int) int64 { return int64(int32(binary.LittleEndian.Uint32(data[at:]))) }
	start, width, height, bits := field(10), field(18), field(22), binary.LittleEndian.Uint16(data[28:])
	stored, rows := int(bits/8), max(height, -height)
	if stored != 1 && stored != 3 && stored != 4 {
		return nil, invalid("pixels must have 8, 24 or 32 bits, and have %d", bits)
	}
	stride := (width*int64(stored) + 3) &^ 3
	if length := int64(len(data)) - start; start < 0 || width <= 0 || rows == 0 || length%rows != 0 ||
		length/rows != stride {
		return nil, invalid("the %d bytes after the header are not a picture %d high and %d wide, of %d bits", length,
			rows, width, bits)
	}
	if channels == 0 {
		channels = stored
	}
	picture, err := dense.New(dense.Uint8, dense.Shape{int(rows), int(width), channels})
	if err != nil {
		return nil, err
	}
	dst := picture.Bytes()
	for y := range rows {
		source := y
		if height > 0 {
			source = rows - 1 - y
		}
		for row := data[start+source*stride:][:int(width)*stored]; len(row) > 0; row = row[stored:] {
			pixel := [4]byte{row[0], row[0], row[0], 255}
			if stored >= 3 {
				pixel[0], pixel[1] = row[2], row[1]
			}
			if stored == 4 {
				pixel[3] = row[3]
			}
			dst = dst[copy(dst, pixel[:channels]):]
		}
	}
	return picture, nil
}
