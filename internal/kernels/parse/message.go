package parse

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
)

// The wire types of protocol buffers.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

// The tags that Examples use: a field's number, and its wire type in the low three bits.
const (
	firstBytes   = 1<<3 | wireBytes
	secondBytes  = 2<<3 | wireBytes
	thirdBytes   = 3<<3 | wireBytes
	firstVarint  = 1<<3 | wireVarint
	firstFixed32 = 1<<3 | wireFixed32
)

func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// fields walks a serialised message without copying any of it.
type fields struct {
	rest   string
	tag    uint64
	value  string // The field's bytes, without their length.
	broken bool
}

// next moves to the next field, and reports false at the end or at a fault.
func (f *fields) next() bool {
	rest := f.rest
	if len(rest) >= 2 && rest[0]&0x87 == wireBytes && rest[1] < 0x80 && int(rest[1]) <= len(rest)-2 {
		end := 2 + int(rest[1])
		f.tag, f.value, f.rest = uint64(rest[0]), rest[2:end], rest[end:]
		return true
	}
	if rest == "" {
		return false
	}
	tag, start := binary.Uvarint(bytesOf(rest))
	if f.broken = true; start <= 0 {
		return false
	}
	var size uint64
	switch tag & 7 {
	case wireFixed32:
		size = 4
	case wireFixed64:
		size = 8
	case wireVarint, wireBytes:
		value, width := binary.Uvarint(bytesOf(rest[start:]))
		if width <= 0 {
			return false
		}
		if size = uint64(width); tag&7 == wireBytes {
			start, size = start+width, value
		}
	default:
		return false
	}
	if size > uint64(len(rest)-start) {
		return false
	}
	f.tag, f.value, f.rest, f.broken = tag, rest[start:][:size], rest[start+int(size):], false
	return true
}

// feature is a Feature message whose values have been checked and counted.
type feature struct {
	list  string
	count int
	dtype dense.DType // Invalid if the feature is absent or has no kind.
}

func readFeature(message string) (f feature, ok bool) {
	kind := fields{rest: message}
	if !kind.next() {
		return f, !kind.broken
	}
	switch f.list = kind.value; kind.tag {
	case firstBytes:
		f.dtype = dense.String
	case secondBytes:
		f.dtype = dense.Float32
	case thirdBytes:
		f.dtype = dense.Int64
	default:
		return f, false
	}
	values := fields{rest: f.list}
	for values.next() {
		switch {
		case f.dtype == dense.String && values.tag == firstBytes:
			f.count++
		case f.dtype == dense.Float32 && (values.tag == firstBytes || values.tag == firstFixed32):
			if f.count += len(values.value) / 4; len(values.value)%4 != 0 {
				return f, false
			}
		case f.dtype == dense.Int64 && (values.tag == firstBytes || values.tag == firstVarint):
			count, ok := countVarints(values.value)
			if f.count += count; !ok {
				return f, false
			}
		default:
			return f, false
		}
	}
	return f, !values.broken
}

func countVarints(packed string) (count int, ok bool) {
	start := 0
	for i := range len(packed) {
		if packed[i] >= 0x80 {
			continue
		}
		if i-start >= binary.MaxVarintLen64 {
			return 0, false
		}
		count, start = count+1, i+1
	}
	return count, start == len(packed)
}

// decode writes the values to t, which has their dtype, from an element on.
func (f *feature) decode(t *dense.Tensor, at int) {
	for values := (fields{rest: f.list}); values.next(); {
		switch f.dtype {
		case dense.String:
			texts(t)[at] = values.value
			at++
		case dense.Float32:
			out := dense.Data[float32](t)
			for packed := bytesOf(values.value); len(packed) >= 4; packed, at = packed[4:], at+1 {
				out[at] = math.Float32frombits(binary.LittleEndian.Uint32(packed))
			}
		default:
			out := dense.Data[int64](t)
			var value int64
			var shift uint
			for _, b := range bytesOf(values.value) {
				value, shift = value|int64(b&0x7f)<<(shift&63), shift+7
				if b < 0x80 {
					out[at], value, shift = value, 0, 0
					at++
				}
			}
		}
	}
}

// entries calls found with each key and value of the map in a Features or FeatureLists message, until it reports
// false. So does entries, also if the message is malformed.
func entries(message string, found func(key, value string) bool) bool {
	outer := fields{rest: message}
	for outer.next() {
		if outer.tag != firstBytes {
			return false
		}
		var key, value string
		entry := fields{rest: outer.value}
		for entry.next() {
			switch entry.tag {
			case firstBytes:
				key = entry.value
			case secondBytes:
				value = entry.value
			default:
				return false
			}
		}
		if entry.broken || !found(key, value) {
			return false
		}
	}
	return !outer.broken
}
