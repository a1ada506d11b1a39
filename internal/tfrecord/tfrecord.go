// Package tfrecord frames records as TFRecord files do: a length and that many bytes, each followed by its checksum.
package tfrecord

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"math/bits"

	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/status"
)

// Read returns the next record, or io.EOF after the last. One that is damaged or cut short is DATA_LOSS.
func Read(in *bufio.Reader, l limits.Limits) ([]byte, error) {
	if _, err := in.Peek(1); err != nil {
		return nil, err
	}
	length, err := readChecked(in, 8)
	if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(length)
	if err := l.CheckMemory("a record", int(min(size, math.MaxInt))); err != nil {
		return nil, err
	}
	return readChecked(in, size)
}

// Append adds a record to the content of a file.
func Append(file, record []byte) []byte {
	for _, part := range [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(len(record))), record} {
		file = binary.LittleEndian.AppendUint32(append(file, part...), checksum(part))
	}
	return file
}

func checksum(data []byte) uint32 {
	const mask = 0xa282ead8
	return bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + mask
}

func readChecked(in io.Reader, n uint64) ([]byte, error) {
	const sumSize = 4
	var content bytes.Buffer // It grows with what is there, so a length that lies reserves nothing.
	content.Grow(int(min(n, 1<<20)) + sumSize + bytes.MinRead)
	_, err := io.CopyN(&content, in, int64(min(n, math.MaxInt64-sumSize))+sumSize)
	if err == io.EOF { //nolint:errorlint // One that is wrapped is a cut connection, and has its own code.
		return nil, status.Errorf(status.DataLoss, "the last record is cut short")
	} else if err != nil {
		return nil, err
	}
	data, sum := content.Bytes()[:n], binary.LittleEndian.Uint32(content.Bytes()[n:])
	if checksum(data) != sum {
		return nil, status.Errorf(status.DataLoss,
			"a record's checksum is wrong: the file is damaged, is not a TFRecord file, or needs a compression_type")
	}
	return data, nil
}
