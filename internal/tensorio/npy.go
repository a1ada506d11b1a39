package tensorio

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

const npyMagic = "\x93NUMPY"

// npyTypes gives the kind and width by which NumPy knows each dtype.
var npyTypes = [...]string{
	dense.Float16: "f2", dense.Float32: "f4", dense.Float64: "f8", dense.Complex64: "c8", dense.Complex128: "c16",
	dense.Int8: "i1", dense.Int16: "i2", dense.Int32: "i4", dense.Int64: "i8", dense.Bool: "b1",
	dense.Uint8: "u1", dense.Uint16: "u2", dense.Uint32: "u4", dense.Uint64: "u8",
}

// npyLetters gives the other code that numpy.dtype takes for each, besides its name. Programs other than NumPy may
// write either.
var npyLetters = [len(npyTypes)]string{
	dense.Float16: "e", dense.Float32: "f", dense.Float64: "d", dense.Complex64: "F", dense.Complex128: "D",
	dense.Int8: "b", dense.Int16: "h", dense.Int32: "i", dense.Int64: "q", dense.Bool: "?",
	dense.Uint8: "B", dense.Uint16: "H", dense.Uint32: "I", dense.Uint64: "Q",
}

type npyHeader struct {
	dtype     dense.DType
	shape     dense.Shape
	width     int // Of an element, in bytes.
	unicode   bool
	bigEndian bool
	fortran   bool
}

func (r *Reader) readNPY(data []byte, input Input) (*dense.Tensor, error) {
	t, err := decodeNPY(data)
	if err != nil {
		return nil, err
	}
	t, err = r.convert(t, input.DType)
	return t, status.Annotate(err, "input %q", input.Key)
}

func decodeNPY(data []byte) (*dense.Tensor, error) {
	text, body, err := splitNPY(data)
	if err != nil {
		return nil, err
	}
	header, err := parseNPYHeader(text)
	if err != nil {
		return nil, err
	}
	switch want := dense.MulSizes(header.shape.Len(), header.width); {
	case len(body) > want && hasPrefix(body[want:], npyMagic):
		return nil, invalid("the file holds several arrays, one after another; save them with numpy.savez")
	case len(body) != want:
		return nil, status.Errorf(status.DataLoss, "an array of %v %v needs %d bytes, and the file has %d",
			header.dtype, header.shape, want, len(body))
	}
	t, err := dense.New(header.dtype, header.shape)
	if err != nil {
		return nil, err
	}
	if header.fortran {
		body = toRowMajor(body, header.shape, header.width)
	}
	if header.dtype == dense.String {
		return t, header.decodeStrings(dense.Data[string](t), body)
	}
	header.decodeNumbers(t.Bytes(), body)
	return t, nil
}

func splitNPY(data []byte) (header string, body []byte, err error) {
	const shortest = len(npyMagic) + 6
	if !hasPrefix(data, npyMagic) {
		return "", nil, invalid("this is not a NumPy file: it doesn't begin as those of numpy.save do")
	}
	cutShort := status.Errorf(status.DataLoss, "the file ends inside its NumPy header")
	if len(data) < shortest {
		return "", nil, cutShort
	}
	var length uint64
	switch version, rest := data[len(npyMagic)], data[len(npyMagic)+2:]; version {
	case 1:
		length, data = uint64(binary.LittleEndian.Uint16(rest)), rest[2:]
	case 2, 3:
		length, data = uint64(binary.LittleEndian.Uint32(rest)), rest[4:]
	default:
		return "", nil, status.Errorf(status.Unimplemented, "the NumPy format's version is %d, not 1 to 3", version)
	}
	if length > uint64(len(data)) {
		return "", nil, cutShort
	}
	return string(data[:length]), data[length:], nil
}

// parseNPYHeader reads a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
func parseNPYHeader(text string) (npyHeader, error) {
	field := func(key, value string) []string {
		return regexp.MustCompile(`['"]` + key + `['"]\s*:\s*` + value).FindStringSubmatch(text)
	}
	if field("descr", `\[`) != nil {
		return npyHeader{}, invalid("this is a record array; save its fields by name with " +
			"numpy.savez(f, **{n: a[n] for n in a.dtype.names})")
	}
	descr, order := field("descr", `['"]([<>|=]?)([^'"]+)['"]`), field("fortran_order", `(True|False)`)
	sizes := field("shape", `\(([^)]*)\)`)
	if descr == nil || order == nil || sizes == nil {
		return npyHeader{}, status.Errorf(status.DataLoss, "the NumPy header %s can't be read", quote(text))
	}
	header := npyHeader{bigEndian: descr[1] == ">", fortran: order[1] == "True"}
	for word := range strings.FieldsSeq(strings.ReplaceAll(sizes[1], ",", " ")) {
		size, err := strconv.Atoi(strings.TrimSuffix(word, "L")) // Python 2 marks long integers.
		if err != nil || size < 0 {
			return npyHeader{}, status.Errorf(status.DataLoss, "the NumPy header has the shape %s", quote(sizes[1]))
		}
		header.shape = append(header.shape, size)
	}
	err := header.setType(descr[2])
	return header, err
}

func (h *npyHeader) setType(code string) error {
	for i, usual := range npyTypes {
		if dtype := dense.DType(i); usual != "" && (code == usual || code == npyLetters[i] || code == dtype.String()) {
			h.dtype, h.width = dtype, dtype.Size()
			return nil
		}
	}
	count, err := strconv.Atoi(code[1:])
	switch kind := code[0]; {
	case kind == 'O':
		return invalid("this array holds pickled Python objects; save it again as a.astype(str) or a.astype('float32')")
	case kind == 'S' && err == nil && count > 0:
		h.dtype, h.width = dense.String, count
	case kind == 'U' && err == nil && count > 0:
		h.dtype, h.width, h.unicode = dense.String, dense.MulSizes(count, 4), true
	default:
		return invalid("no tensor has NumPy's dtype %s; save the array again as a.astype('float32'), or another "+
			"plain dtype", quote(code))
	}
	return nil
}

func (h *npyHeader) decodeNumbers(dst, body []byte) {
	copy(dst, body)
	word := h.width
	if h.dtype.IsComplex() {
		word /= 2
	}
	if h.bigEndian {
		for bytes := range slices.Chunk(dst, word) {
			slices.Reverse(bytes)
		}
	}
	if h.dtype == dense.Bool {
		for i, b := range dst {
			dst[i] = min(b, 1)
		}
	}
}

func (h *npyHeader) decodeStrings(dst []string, body []byte) error {
	var order binary.ByteOrder = binary.LittleEndian
	if h.bigEndian {
		order = binary.BigEndian
	}
	for i := range dst {
		text := body[i*h.width:][:h.width]
		if h.unicode {
			var encoded []byte
			for unit := range slices.Chunk(text, 4) {
				char := rune(order.Uint32(unit))
				if !utf8.ValidRune(char) {
					return invalid("element %v holds %#x, which is no character", indexOf(i, h.shape), uint32(char))
				}
				encoded = utf8.AppendRune(encoded, char)
			}
			text = encoded
		}
		dst[i] = strings.TrimRight(string(text), "\x00")
	}
	return nil
}

// toRowMajor reorders elements that are stored with the first index changing fastest.
func toRowMajor(body []byte, shape dense.Shape, width int) []byte {
	out := make([]byte, len(body))
	strides, index, at := shape.Strides(), make([]int, len(shape)), 0
	for element := range slices.Chunk(body, width) {
		copy(out[at*width:], element)
		for axis, size := range shape {
			index[axis]++
			if at += strides[axis]; index[axis] < size {
				break
			}
			index[axis], at = 0, at-size*strides[axis]
		}
	}
	return out
}
