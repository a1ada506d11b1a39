package png

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/klauspost/compress/zlib"

	"github.com/tenon-ml/tenon/internal/dense"
)

// Encode returns the file of a uint8 or uint16 picture [height,width,channels], with 1 to 4 channels. level is
// zlib's, from 0 to 9, or -1 for its default.
func Encode(picture *dense.Tensor, level int) ([]byte, error) {
	height, width, channels := picture.Shape()[0], picture.Shape()[1], picture.Shape()[2]
	if min(height, width) == 0 || max(height, width) > longestSide || channels < 1 || channels > 4 {
		return nil, invalid("a picture can't have the shape %v", picture.Shape())
	}
	var compressed bytes.Buffer
	stream, err := zlib.NewWriterLevel(&compressed, level)
	if err != nil {
		return nil, invalid("%v", err)
	}
	size := picture.DType().Size()
	step, length := channels*size, width*channels*size
	// Rows begin with a pixel of zeros, which is the left neighbour of the first.
	row, above := make([]byte, step+length), make([]byte, step+length)
	best, trial := make([]byte, 1+length), make([]byte, 1+length)
	for y := range height {
		if size == 1 {
			copy(row[step:], picture.Bytes()[y*length:])
		} else {
			for i, sample := range dense.Data[uint16](picture)[y*length/2:][:length/2] {
				binary.BigEndian.PutUint16(row[step+2*i:], sample)
			}
		}
		least := math.MaxInt
		for filter := range byte(filterPaeth + 1) {
			if cost := applyFilter(trial, filter, row, above); cost < least {
				least, best, trial = cost, trial, best
			}
		}
		if _, err := stream.Write(best); err != nil {
			return nil, err
		}
		row, above = above, row
	}
	if err := stream.Close(); err != nil {
		return nil, err
	}
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(width)), uint32(height))
	header = append(header, byte(8*size), [...]byte{0, hasAlpha, hasColour, hasColour | hasAlpha}[channels-1], 0, 0, 0)
	data := appendChunk([]byte(Magic), "IHDR", header)
	for compressed.Len() > 0 {
		data = appendChunk(data, "IDAT", compressed.Next(1<<20))
	}
	return appendChunk(data, "IEND", nil), nil
}

// applyFilter writes a filter's number and differences, and returns the sum of their magnitudes.
func applyFilter(dst []byte, filter byte, row, above []byte) (cost int) {
	dst[0], dst = filter, dst[1:]
	step := len(row) - len(dst)
	for i := range dst {
		difference := row[step+i]
		switch filter {
		case filterLeft:
			difference -= row[i]
		case filterAbove:
			difference -= above[step+i]
		case filterMean:
			difference -= byte((int(row[i]) + int(above[step+i])) >> 1)
		case filterPaeth:
			difference -= paeth(int(row[i]), int(above[step+i]), int(above[i]))
		}
		dst[i] = difference
		cost += min(int(difference), 256-int(difference))
	}
	return cost
}

func appendChunk(data []byte, name string, body []byte) []byte {
	data = binary.BigEndian.AppendUint32(data, uint32(len(body)))
	start := len(data)
	data = append(append(data, name...), body...)
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data[start:]))
}
