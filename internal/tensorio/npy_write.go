package tensorio

import (
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// WriteNPY writes t as numpy.save would. Strings become padded bytes, a quantised dtype its integer, and bfloat16,
// which NumPy lacks, float32.
func WriteNPY(w io.Writer, t *dense.Tensor) error {
	descr, body, err := encodeNPYBody(t)
	if err != nil {
		return err
	}
	sizes := make([]string, t.Rank())
	for i, size := range t.Shape() {
		sizes[i] = strconv.Itoa(size)
	}
	shape := strings.Join(sizes, ", ")
	if t.Rank() == 1 {
		shape += ","
	}
	const alignment, preamble = 64, len(npyMagic) + 4
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, shape)
	text += strings.Repeat(" ", -(preamble+len(text)+1)&(alignment-1)) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(text)))
	if _, err := w.Write(append(header, text...)); err != nil {
		return err
	}
	_, err = w.Write(body)
	return err
}

func encodeNPYBody(t *dense.Tensor) (descr string, body []byte, err error) {
	switch dtype := t.DType().Storage(); {
	case dtype == dense.String:
		return padStrings(t)
	case dtype == dense.Bfloat16:
		wide, err := new(Reader).convert(t, dense.Float32)
		if err != nil {
			return "", nil, err
		}
		return "<f4", wide.Bytes(), nil
	case dtype.Size() == 1:
		return "|" + npyTypes[dtype], t.Bytes(), nil
	case dtype.IsPlain():
		return "<" + npyTypes[dtype], t.Bytes(), nil
	}
	return "", nil, status.Errorf(status.Unimplemented, "a tensor of dtype %v can't be saved", t.DType())
}

func padStrings(t *dense.Tensor) (descr string, body []byte, err error) {
	values, width := dense.Data[string](t), 1
	for i, value := range values {
		if strings.HasSuffix(value, "\x00") {
			return "", nil, invalid("string %v ends in a zero byte, which NumPy would drop; use the format pb or json",
				indexOf(i, t.Shape()))
		}
		width = max(width, len(value))
	}
	padded, err := dense.New(dense.Uint8, dense.Shape{len(values), width})
	if err != nil {
		return "", nil, err
	}
	for i, value := range values {
		copy(padded.Bytes()[i*width:], value)
	}
	return "|S" + strconv.Itoa(width), padded.Bytes(), nil
}
