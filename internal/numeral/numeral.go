// Package numeral reads numbers from text by TensorFlow's rules, for the ops that convert strings, records and
// vocabulary files.
package numeral

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
)

// IsSpace reports whether c is white space in C's default locale.
func IsSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

// Trim returns s without white space at either end.
func Trim(s string) string {
	for s != "" && IsSpace(s[0]) {
		s = s[1:]
	}
	for s != "" && IsSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

// Setter stores what text says as element i of t, and reports whether it was a value of t's dtype.
type Setter func(t *dense.Tensor, i int, text string) bool

// SetterFor returns the Setter for strings, or for floats or integers of 32 or 64 bits, and otherwise nil.
func SetterFor(dtype dense.DType) Setter {
	switch dtype {
	case dense.Float32:
		return setter(parseFloat, 32, func(v float64) float32 { return float32(v) })
	case dense.Float64:
		return setter(parseFloat, 64, func(v float64) float64 { return v })
	case dense.Int32:
		return setter(parseSigned, 32, func(v int64) int32 { return int32(v) })
	case dense.Int64:
		return setter(parseSigned, 64, func(v int64) int64 { return v })
	case dense.Uint32:
		return setter(parseUnsigned, 32, func(v uint64) uint32 { return uint32(v) })
	case dense.Uint64:
		return setter(parseUnsigned, 64, func(v uint64) uint64 { return v })
	case dense.String:
		return func(t *dense.Tensor, i int, text string) bool {
			dense.Data[string](t)[i] = text
			return true
		}
	default:
		return nil
	}
}

func setter[Wide, T any](parse func(string, int) (Wide, error), bits int, narrow func(Wide) T) Setter {
	return func(t *dense.Tensor, i int, text string) bool {
		v, err := parse(Trim(text), bits)
		dense.Data[T](t)[i] = narrow(v)
		return err == nil
	}
}

func parseSigned(s string, bits int) (int64, error) { return strconv.ParseInt(s, 10, bits) }

func parseUnsigned(s string, bits int) (uint64, error) {
	return strconv.ParseUint(strings.TrimPrefix(s, "+"), 10, bits)
}

// parseFloat takes what C's strtod does: overflow gives infinity, a NaN may have a sign and a payload, and a
// hexadecimal number needs no exponent.
func parseFloat(s string, bits int) (float64, error) {
	sign, body := 1.0, s
	if s != "" && (s[0] == '-' || s[0] == '+') {
		if body = s[1:]; s[0] == '-' {
			sign = -1
		}
	}
	switch {
	case len(body) >= 3 && strings.EqualFold(body[:3], "nan"):
		if rest := body[3:]; rest == "" || rest[0] == '(' && strings.IndexByte(rest, ')') == len(rest)-1 {
			return math.Copysign(math.NaN(), sign), nil
		}
	case strings.IndexByte(body, '_') >= 0:
		return 0, strconv.ErrSyntax
	case len(body) > 2 && body[0] == '0' && body[1]|0x20 == 'x' && !strings.ContainsAny(body, "pP"):
		s += "p0"
	}
	v, err := strconv.ParseFloat(s, bits)
	if err != nil && errors.Is(err, strconv.ErrRange) {
		err = nil
	}
	return v, err
}
