package tensorio

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tenon-ml/tenon/internal/dense"
)

// decodeText drops a byte-order mark, and turns UTF-16 into UTF-8. Other bytes stay as they are.
func decodeText(data []byte) []byte {
	var order binary.ByteOrder
	switch {
	case len(data)%2 != 0 || bytes.IndexByte(data, 0) < 0: // Any space, digit or line end in UTF-16 has a zero byte.
	case hasPrefix(data, "\xff\xfe"):
		order = binary.LittleEndian
	case hasPrefix(data, "\xfe\xff"):
		order = binary.BigEndian
	}
	if order == nil {
		return bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	units := make([]uint16, len(data)/2-1)
	for i := range units {
		units[i] = order.Uint16(data[2+2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

// unixLines makes every line end in "\n". A lone "\r" ends a line only in a file that has no other line ends.
func unixLines(data []byte) string {
	if bytes.IndexByte(data, '\n') < 0 {
		return strings.ReplaceAll(string(data), "\r", "\n")
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// readLines gives a string for each line, the empty ones included.
func (r *Reader) readLines(data []byte, input Input) (*dense.Tensor, error) {
	if len(data) == 0 {
		return nil, invalid("the file is empty")
	}
	lines := strings.Split(strings.TrimSuffix(unixLines(data), "\n"), "\n")
	if last := lines[len(lines)-1]; strings.TrimSpace(last) == "" {
		r.notef("the file ends in a blank line, which is taken for the string %s", quote(last))
	}
	if input.Shape.Rank() == 0 && len(lines) > 1 {
		return nil, invalid("input %q takes one string, and the file has %d lines; give text with line ends as JSON",
			input.Key, len(lines))
	}
	return dense.Of(lines, columnShape(len(lines), input.Shape)...), nil
}

// readWhole gives the file's bytes as one string, for a model that decodes them itself.
func readWhole(data []byte, input Input) (*dense.Tensor, error) {
	if input.DType != dense.String {
		return nil, invalid("this file can only be given whole to a string input, and %q is %v %v; "+
			"save its numbers with numpy.save", input.Key, input.DType, input.Shape)
	}
	return dense.Of([]string{string(data)}, columnShape(1, input.Shape)...), nil
}

// columnShape is the shape of n examples of one value each, at the wanted rank if they can have it.
func columnShape(n int, want dense.Shape) dense.Shape {
	if !want.HasRank() || len(want) == 0 && n != 1 {
		return dense.Shape{n}
	}
	shape := slices.Repeat(dense.Shape{1}, len(want))
	if len(shape) > 0 {
		shape[0] = n
	}
	return shape
}
