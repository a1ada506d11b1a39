package tensorio

import (
	"strings"
	"unicode/utf8"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Output is a result of a model, with its key.
type Output struct {
	Key   string
	Value *dense.Tensor
}

// AppendReply appends TensorFlow Serving's answer to a request to predict, in row or column form.
func AppendReply(text []byte, outputs []Output, inRows bool) ([]byte, error) {
	if len(outputs) == 0 {
		return nil, invalid("the signature has no outputs")
	}
	first := outputs[0]
	for _, o := range outputs {
		switch err := checkJSON(o.Value); {
		case err != nil:
			return nil, status.Annotate(err, "output %q", o.Key)
		case !inRows:
		case o.Value.Rank() == 0:
			return nil,
				invalid(`output %q is a scalar, and so has no rows; send "inputs" in place of "instances"`, o.Key)
		case o.Value.Shape()[0] != first.Value.Shape()[0]:
			return nil, invalid(`output %q has %d rows, and %q has %d; send "inputs" in place of "instances"`,
				o.Key, o.Value.Shape()[0], first.Key, first.Value.Shape()[0])
		}
	}
	if !inRows {
		return append(appendOutputs(append(text, `{"outputs": `...), outputs, 0, 0), "}\n"...), nil
	}
	text = append(text, `{"predictions": [`...)
	for row := range first.Value.Shape()[0] {
		text = appendOutputs(appendComma(text, row), outputs, 1, row)
	}
	return append(text, "]}\n"...), nil
}

// appendOutputs appends the part of each output at an index of its first so many dimensions. A lone one has no key.
func appendOutputs(text []byte, outputs []Output, outer, index int) []byte {
	named := len(outputs) > 1
	if named {
		text = append(text, '{')
	}
	for i, o := range outputs {
		if named {
			text = append(appendQuoted(appendComma(text, i), o.Key), ": "...)
		}
		if o.Value.DType().IsComplex() {
			o.Value = partsOf(o.Value)
		}
		text = o.appendPart(text, o.Value.Shape()[outer:], index)
	}
	if named {
		text = append(text, '}')
	}
	return text
}

// appendPart appends the index'th part of the output that has a shape.
func (o Output) appendPart(text []byte, shape dense.Shape, index int) []byte {
	switch {
	case len(shape) > 0:
		text = append(text, '[')
		for i := range shape[0] {
			text = o.appendPart(appendComma(text, i), shape[1:], index*shape[0]+i)
		}
		return append(text, ']')
	case o.Value.DType() != dense.String:
		return appendElement(text, o.Value, index)
	case strings.HasSuffix(o.Key, "_bytes"):
		return appendBase64(text, dense.Data[string](o.Value)[index])
	}
	return appendVerbatim(text, dense.Data[string](o.Value)[index])
}

// appendVerbatim is like appendQuoted, but keeps bytes that are not UTF-8, as TensorFlow Serving does.
func appendVerbatim(text []byte, value string) []byte {
	if utf8.ValidString(value) {
		return appendQuoted(text, value)
	}
	text = append(text, '"')
	for i := range len(value) {
		if value[i] >= utf8.RuneSelf {
			text = append(text, value[i])
		} else {
			quoted := appendQuoted(make([]byte, 0, 8), value[i:i+1])
			text = append(text, quoted[1:len(quoted)-1]...)
		}
	}
	return append(text, '"')
}

func appendComma(text []byte, position int) []byte {
	if position > 0 {
		return append(text, ", "...)
	}
	return text
}

// AppendFloat appends a number in the form that WriteJSON gives it.
func AppendFloat(text []byte, value float32) []byte { return appendFloat(text, float64(value), 32) }

// AppendString appends a string of JSON, in which whatever is not UTF-8 is replaced.
func AppendString(text []byte, value string) []byte { return appendQuoted(text, value) }
