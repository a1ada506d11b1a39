package tensorio

import (
	"encoding/base64"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// builder collects the elements of one input from nested lists.
type builder struct {
	input  Input
	values *dense.Tensor // A vector with room to spare.
	floats []float32     // Its elements, if they are such.
	bytes  []uint8       // Likewise.
	count  int
	rows   int         // How many values were added.
	shape  dense.Shape // Of each value. A size is Unknown until the first list at its depth closes.
	rank   int         // Unknown until the first element or empty list.
	strict bool        // Numbers follow TensorFlow Serving's rules.
}

// usualRoom is how many elements a builder starts with room for, if there is no telling how many will come.
const usualRoom = 16

func newBuilder(input Input, room int) (*builder, error) {
	dtype := input.DType
	if dtype.IsComplex() {
		dtype = partType(dtype)
	}
	if !dtype.IsPlain() && dtype != dense.String {
		return nil, status.Errorf(status.Unimplemented, "input %q is of dtype %v, which no file holds", input.Key,
			dtype)
	}
	b := &builder{input: input, rank: dense.Unknown}
	return b, b.reserve(dtype, room)
}

// reserve moves the elements to a vector with room for so many.
func (b *builder) reserve(dtype dense.DType, room int) error {
	values, err := dense.New(dtype, dense.Shape{room})
	if err != nil {
		return err
	}
	if b.count > 0 {
		dense.Copy(values, 0, b.values, 0, b.count)
	}
	if b.values = values; dtype == dense.Float32 {
		b.floats = dense.Data[float32](values)
	} else if dtype == dense.Uint8 {
		b.bytes = dense.Data[uint8](values)
	}
	return nil
}

// add takes one value, which must have the shape of any that came before.
func (b *builder) add(s *scanner) error {
	b.rows++
	if err := b.scan(s); err != nil {
		return status.Annotate(err, "input %q", b.input.Key)
	}
	return nil
}

func (b *builder) scan(s *scanner) error {
	counts := make([]int, 0, 8) // Of the elements so far, in each open list.
	for {
		for s.peek() == '[' {
			if len(counts) == b.rank {
				return s.errorf("the lists are uneven: here is a list, where earlier ones have a single value")
			}
			if len(counts) == dense.MaxRank-1 {
				return s.errorf("the lists are nested deeper than a tensor has dimensions")
			}
			if counts = append(counts, 0); len(counts) > len(b.shape) {
				b.shape = append(b.shape, dense.Unknown)
			}
			s.at++
		}
		if b.rank == dense.Unknown {
			b.rank = len(counts)
		}
		if depth := len(counts); depth == 0 || counts[depth-1] > 0 || s.peek() != ']' {
			if err := b.element(s, depth); err != nil {
				return err
			}
			if countElement(counts); depth > 0 {
				b.moreNumbers(s, counts)
			}
		}
		for len(counts) > 0 && s.peek() == ']' {
			depth := len(counts) - 1
			if size := b.shape[depth]; size != dense.Unknown && size != counts[depth] {
				return s.errorf("the lists are uneven: this one has %d values, and earlier ones %d", counts[depth],
					size)
			}
			b.shape[depth], counts = counts[depth], counts[:depth]
			countElement(counts)
			s.at++
		}
		if len(counts) == 0 {
			return nil
		}
		if !s.take(',') {
			return s.unexpected(`"," or "]"`)
		}
	}
}

func countElement(counts []int) {
	if len(counts) > 0 {
		counts[len(counts)-1]++
	}
}

func (b *builder) element(s *scanner, depth int) error {
	if depth != b.rank {
		return s.unexpected("a list like the earlier ones")
	}
	if b.count == b.values.Len() {
		if err := b.reserve(b.values.DType(), 2*b.count); err != nil {
			return err
		}
	}
	if end := b.plainNumber(s.text, s.at); end > 0 {
		s.at = end
		return nil
	}
	i, dtype := b.count, b.values.DType()
	b.count++
	if dtype == dense.String {
		value, err := s.stringValue()
		dense.Data[string](b.values)[i] = value
		return err
	}
	if s.peek() == '"' {
		return s.errorf("want %v, got a string; write it without quotes", dtype)
	}
	start := *s
	switch word := s.word(); {
	case word == "" || word == "null":
		return start.unexpected(dtype.String())
	case dtype == dense.Bool && (word == "true" || word == "false"):
		dense.Data[bool](b.values)[i] = word == "true"
		return nil
	case b.strict:
		return start.locate(setStrictly(b.values, i, word))
	default:
		return start.locate(setNumber(b.values, i, word))
	}
}

// stringValue takes a string, or bytes in the form {"b64": ...}.
func (s *scanner) stringValue() (string, error) {
	if s.peek() != '{' {
		return s.quoted()
	}
	start := *s
	members, err := s.members()
	if err != nil {
		return "", err
	}
	if len(members) != 1 || members[0].key != "b64" {
		return "", start.errorf(`want a string or {"b64": ...}, got another object`)
	}
	text, err := members[0].value.quoted()
	if err != nil {
		return "", err
	}
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	value, err := encoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil {
		return "", start.errorf("%v", err)
	}
	return string(value), nil
}

// tensor returns the one value that was added, or if stacked all of them along a new first dimension.
func (b *builder) tensor(stacked bool) (*dense.Tensor, error) {
	shape, want := b.shape, b.input.Shape
	if stacked {
		shape = append(dense.Shape{b.rows}, shape...)
	}
	if b.input.DType.IsComplex() && b.count > 0 {
		if len(shape) == 0 || shape[len(shape)-1] != 2 {
			return nil, invalid("input %q: want each %v as [real, imaginary]", b.input.Key, b.input.DType)
		}
		parts := b.values.Section(0, shape)
		return parts.Bitcast(b.input.DType, shape[:len(shape)-1]), nil
	}
	if b.count == 0 {
		for len(shape) < want.Rank() { // An empty list can't show the sizes inside it.
			shape = append(shape, max(want[len(shape)], 0))
		}
		return dense.New(b.input.DType, shape)
	}
	t := b.values.Section(0, shape)
	return &t, nil
}
