package tensorio

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// WriteJSON writes t as nested lists, and a line end. Floats read back exactly, with NaN, Infinity and -Infinity
// bare, as Python has them. A complex number is a pair, and a string that is not UTF-8 is {"b64": ...}.
func WriteJSON(w io.Writer, t *dense.Tensor) error {
	if err := checkJSON(t); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	writeValue(out, t, "\n")
	_ = out.WriteByte('\n') // Flush reports the first failure.
	return out.Flush()
}

// WriteJSONObject writes tensors as one object with sorted keys, each value as WriteJSON would.
func WriteJSONObject(w io.Writer, tensors Tensors) error {
	keys := slices.Sorted(maps.Keys(tensors))
	for _, key := range keys {
		if err := checkJSON(tensors[key]); err != nil {
			return status.Annotate(err, "output %q", key)
		}
	}
	out, separator := bufio.NewWriter(w), ""
	_ = out.WriteByte('{') // Flush reports the first failure.
	for _, key := range keys {
		_, _ = fmt.Fprintf(out, "%s\n  %s: ", separator, appendQuoted(nil, key))
		writeValue(out, tensors[key], "\n  ")
		separator = ","
	}
	_, _ = out.WriteString("\n}\n")
	return out.Flush()
}

func checkJSON(t *dense.Tensor) error {
	const mostEmptyLists = 1 << 24
	if !t.DType().IsPlain() && t.DType() != dense.String {
		return status.Errorf(status.Unimplemented, "a tensor of dtype %v has no form in JSON", t.DType())
	}
	if empty := slices.Index(t.Shape(), 0); empty >= 0 && t.Shape()[:empty].Len() > mostEmptyLists {
		return invalid("a tensor of %v is too many empty lists for JSON; use the format npy or pb", t)
	}
	return nil
}

// writeValue puts each of several rows on a line of its own. newline includes the indentation.
func writeValue(out *bufio.Writer, t *dense.Tensor, newline string) {
	if t.DType().IsComplex() {
		t = partsOf(t)
	}
	shape := t.Shape()
	inLines := len(shape) > 1 && shape[0] > 1
	appendLeaf := func(text []byte, i int) []byte { return appendElement(text, t, i) }
	if empty := slices.Index(shape, 0); empty >= 0 {
		shape, appendLeaf = shape[:empty], func(text []byte, _ int) []byte { return append(text, "[]"...) }
	}
	index := make([]int, len(shape))
	for i, open, count := 0, 0, shape.Len(); i < count; i++ {
		text := out.AvailableBuffer()
		for ; open < len(shape); open++ {
			if text = append(text, '['); open == 0 && inLines {
				text = append(append(text, newline...), "  "...)
			}
		}
		text = appendLeaf(text, i)
		for ; open > 0 && index[open-1] == shape[open-1]-1; open-- {
			if index[open-1] = 0; open == 1 && inLines {
				text = append(text, newline...)
			}
			text = append(text, ']')
		}
		if open > 0 {
			index[open-1]++
			if text = append(text, ','); open == 1 && inLines {
				text = append(append(text, newline...), ' ')
			}
			text = append(text, ' ')
		}
		if _, err := out.Write(text); err != nil {
			return
		}
	}
}

func appendElement(text []byte, t *dense.Tensor, i int) []byte {
	switch dtype := t.DType(); {
	case dtype == dense.String:
		value := dense.Data[string](t)[i]
		if utf8.ValidString(value) {
			return appendQuoted(text, value)
		}
		return appendBase64(text, value)
	case dtype == dense.Bool:
		return strconv.AppendBool(text, dense.Data[bool](t)[i])
	case dtype == dense.Float64:
		return appendFloat(text, t.Float(i), 64)
	case dtype.IsFloat():
		return appendFloat(text, t.Float(i), 32)
	}
	return append(text, integerAt(t, i).String()...)
}

func appendBase64(text []byte, value string) []byte {
	return append(base64.StdEncoding.AppendEncode(append(text, `{"b64": "`...), []byte(value)), `"}`...)
}

// appendFloat uses the fewest digits that identify value. A whole number ends in ".0", unless it has an exponent.
func appendFloat(text []byte, value float64, bits int) []byte {
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return append(text, "NaN"...)
	case math.IsInf(value, 1):
		return append(text, "Infinity"...)
	case math.IsInf(value, -1):
		return append(text, "-Infinity"...)
	case size != 0 && size < 1e-4 || size >= 1e16:
		return strconv.AppendFloat(text, value, 'e', -1, bits)
	}
	start := len(text)
	if text = strconv.AppendFloat(text, value, 'f', -1, bits); bytes.IndexByte(text[start:], '.') < 0 {
		text = append(text, ".0"...)
	}
	return text
}

func appendQuoted(text []byte, value string) []byte {
	text = append(text, '"')
	for _, char := range value {
		switch {
		case char == '"' || char == '\\':
			text = append(text, '\\', byte(char))
		case char == '\n':
			text = append(text, `\n`...)
		case char < ' ' || char >= 0x7f && char < 0xa0:
			text = fmt.Appendf(text, `\u%04x`, char)
		default:
			text = utf8.AppendRune(text, char)
		}
	}
	return append(text, '"')
}
