package tensorio

import (
	"encoding/binary"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// featureKind is the number of a Feature's field for a kind of list.
type featureKind protowire.Number

const (
	bytesList featureKind = 1 + iota
	floatList
	int64List
)

func (k featureKind) String() string { return [...]string{"", "bytes", "float", "int64"}[k] }

// Examples reads a request to classify or regress. It returns serialised Example messages.
func (r Request) Examples() (examples [][]byte, context []byte, err error) {
	s := &scanner{text: string(r)}
	err = s.request(func(key string) (err error) {
		switch {
		case key == "context" && context == nil:
			context, err = s.example()
			return err
		case key == "examples" && examples == nil:
			return s.each('[', ']', func() error {
				example, err := s.example()
				examples = append(examples, example)
				return err
			})
		case key == "context" || key == "examples":
			return s.errorf("the key %q comes twice", key)
		}
		return s.pass(0)
	})
	if err == nil && examples == nil {
		err = invalid(`want a list of at least one object under the key "examples"`)
	}
	return examples, context, err
}

// example takes an object of features.
func (s *scanner) example() ([]byte, error) {
	var features []byte
	err := s.fields(func(name string) error {
		feature, err := s.feature(name)
		features = appendField(features, 1, appendField(appendField(nil, 1, []byte(name)), 2, feature))
		return err
	})
	return appendField(nil, 1, features), err
}

// feature takes a value, or a list of values of one kind.
func (s *scanner) feature(name string) (_ []byte, err error) {
	var kind featureKind
	var values []byte
	add := func() (err error) {
		s.peek()
		start, earlier := *s, kind
		if values, kind, err = s.appendValue(values); err == nil && earlier != 0 && earlier != kind {
			return start.errorf("feature %s: want %v like the values before, got %v", quote(name), earlier, kind)
		}
		return err
	}
	if s.peek() == '[' {
		err = s.each('[', ']', add)
	} else {
		err = add()
	}
	if err != nil || kind == 0 {
		return nil, err
	}
	if kind != bytesList {
		values = appendField(nil, 1, values)
	}
	return appendField(nil, protowire.Number(kind), values), nil
}

// appendValue takes one value of a feature. It appends a string as a field, and a number in packed form.
func (s *scanner) appendValue(values []byte) ([]byte, featureKind, error) {
	if c := s.peek(); c == '"' || c == '{' {
		value, err := s.stringValue()
		return appendField(values, 1, []byte(value)), bytesList, err
	}
	start := *s
	word := s.word()
	switch valid, whole := numberKind(word); {
	case word == "true" || word == "false":
		return protowire.AppendVarint(values, protowire.EncodeBool(word == "true")), int64List, nil
	case !valid:
		return nil, 0, start.unexpected("a number, a string, true or false")
	case whole:
		value, err := strconv.ParseInt(word, 10, 64)
		if err != nil {
			return nil, 0, start.errorf("%s doesn't fit int64", quote(word))
		}
		return protowire.AppendVarint(values, uint64(value)), int64List, nil
	}
	value, _ := strconv.ParseFloat(word, 32) // One that is too large is infinite.
	return binary.LittleEndian.AppendUint32(values, math.Float32bits(float32(value))), floatList, nil
}

func appendField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}
