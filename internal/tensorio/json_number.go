package tensorio

import (
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
)

// mostDigits is how many decimal digits always fit a uint64.
const mostDigits = 19

// exactPowers are the powers of ten that a float64 holds exactly.
var exactPowers = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
	1e21, 1e22,
}

var smallPowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

func isDigit(c byte) bool { return c-'0' <= 9 }

// digits continues a number with the digits at a position, eight at a time, and returns where they end.
func digits(text string, at int, value uint64) (uint64, int) {
	const ones = 0x0101010101010101
	for at+8 <= len(text) {
		s := text[at : at+8]
		chunk := (uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56) ^ '0'*ones
		// A byte over 9 gets its top bit set, and the first such ends the digits.
		count := bits.TrailingZeros64((chunk+0x76*ones|chunk)&(0x80*ones)) / 8
		chunk <<= 64 - 8*uint(count)
		chunk = (chunk * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
		chunk = (chunk * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
		value = value*smallPowers[count] + chunk*(10000<<32+1)>>32
		if count < 8 {
			return value, at + count
		}
		at += 8
	}
	for ; at < len(text) && isDigit(text[at]); at++ {
		value = 10*value + uint64(text[at]-'0')
	}
	return value, at
}

// plainNumber stores the number at a position as the next element, for which there must be room, and returns where
// it ends. It is the quick way for what is common: the result is 0 for any other text or dtype, which the caller then
// reads with care.
func (b *builder) plainNumber(text string, at int) int {
	var sign uint64
	if at < len(text) && text[at] == '-' {
		sign = 1
	}
	start := at + int(sign)
	var value uint64
	for at = start; at < len(text) && isDigit(text[at]); at++ {
		value = 10*value + uint64(text[at]-'0')
	}
	count, decimals := at-start, 0
	if count == 0 || count > 1 && text[start] == '0' {
		return 0
	}
	if at < len(text) && text[at] == '.' {
		first := at + 1
		if value, at = digits(text, first, value); at == first {
			return 0
		}
		decimals = at - first
		count += decimals
		for zero := start; count > mostDigits && zero < at && (text[zero] == '0' || text[zero] == '.'); zero++ {
			if text[zero] == '0' {
				count--
			}
		}
	}
	if count > mostDigits || decimals >= len(exactPowers) || value > math.MaxInt64 || at == len(text) {
		return 0
	}
	if c := text[at]; c != ',' && c != ']' && c != '}' && c != ' ' && c != '\n' {
		return 0
	}
	if b.floats == nil {
		if !b.storeExact(value, decimals, sign) {
			return 0
		}
		b.count++
		return at
	}
	// The quotient is within two steps of the nearest float64, so it rounds to the right float32 unless it is about
	// halfway between two.
	const dropped, slack = 29, 4
	wide := math.Float64bits(float64(int64(value)) / exactPowers[decimals])
	if (wide-1<<(dropped-1)+slack)&(1<<dropped-1) <= 2*slack {
		return 0
	}
	b.floats[b.count] = float32(math.Float64frombits(wide | sign<<63))
	b.count++
	return at
}

// storeExact is plainNumber's last step for dtypes other than float32.
func (b *builder) storeExact(value uint64, decimals int, sign uint64) bool {
	switch dtype := b.values.DType(); {
	case dtype == dense.Float64 && value < 1<<53:
		size := math.Float64bits(float64(value) / exactPowers[decimals])
		dense.Data[float64](b.values)[b.count] = math.Float64frombits(size | sign<<63)
		return true
	case decimals > 0:
		return false
	case dtype == dense.Uint8 && sign == 0 && value <= math.MaxUint8:
		dense.Data[uint8](b.values)[b.count] = uint8(value)
		return true
	default:
		return dtype.IsInteger() && setInteger(b.values, b.count, integer{value, sign == 1}) == nil
	}
}

// moreNumbers takes the plain numbers that follow an element in its list, and returns how many there were.
func (b *builder) moreNumbers(s *scanner) int {
	text, before, room := s.text, b.count, b.values.Len()
	for s.at+2 < len(text) && text[s.at] == ',' && b.count < room {
		next := s.at + 1
		if text[next] == ' ' {
			next++
		}
		end := b.plainNumber(text, next)
		if end == 0 {
			break
		}
		s.at = end
	}
	return b.count - before
}

// numberKind reports whether word is a number of JSON or one of Python's three, and whether it is an integer.
func numberKind(word string) (valid, whole bool) {
	rest := strings.TrimPrefix(word, "-")
	if rest == "Infinity" || word == "NaN" {
		return true, false
	}
	_, at := digits(rest, 0, 0)
	valid, whole = at == 1 || at > 1 && rest[0] != '0', at == len(rest)
	if rest = rest[at:]; strings.HasPrefix(rest, ".") {
		_, at = digits(rest, 1, 0)
		valid, rest = valid && at > 1, rest[at:]
	}
	if len(rest) > 1 && rest[0]|' ' == 'e' {
		if rest = rest[1:]; len(rest) > 1 && (rest[0] == '+' || rest[0] == '-') {
			rest = rest[1:]
		}
		_, at = digits(rest, 0, 0)
		rest = rest[at:]
	}
	return valid && rest == "", whole
}

// setStrictly is setNumber by TensorFlow Serving's rules: a float takes any number, an integer only digits, and
// a bool none.
func setStrictly(t *dense.Tensor, i int, word string) error {
	dtype := t.DType()
	switch valid, whole := numberKind(word); {
	case !valid || dtype == dense.Bool || !whole && !dtype.IsFloat():
		return invalid("want %v, got %s", dtype, quote(word))
	case !dtype.IsFloat():
		return setNumber(t, i, word)
	}
	size := 32
	if dtype == dense.Float64 {
		size = 64
	}
	value, _ := strconv.ParseFloat(word, size) // One that is too large is infinite.
	t.SetFloat(i, value)
	return nil
}
