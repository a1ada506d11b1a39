package tensorio

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
)

// window is how much text must follow the start of a number for it to be read the quick way, which looks ahead.
const window = 48

// powers are the powers of ten that a number of up to 18 digits is divided by. A float64 holds each exactly.
var powers = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17,
}

var endsNumber = [256]bool{',': true, ']': true, '}': true, ' ': true, '\n': true}

func isDigit(c byte) bool { return c-'0' <= 9 }

// digits continues a number with the digits at a position, and returns where they end.
func digits(text string, at int, value uint64) (uint64, int) {
	for ; at < len(text) && isDigit(text[at]); at++ {
		value = 10*value + uint64(text[at]-'0')
	}
	return value, at
}

// eight returns the values of up to eight digits, one in each byte and then zeros, and how many there are.
func eight(text []byte) (chunk uint64, count int) {
	const ones = 0x0101010101010101
	chunk = binary.LittleEndian.Uint64(text) ^ '0'*ones
	others := (chunk + 0x76*ones | chunk) & (0x80 * ones) // A byte over 9 has its top bit set.
	return chunk & (others&-others>>7 - 1), bits.TrailingZeros64(others) >> 3
}

// valueOfEight returns the number that the digits of a chunk spell.
func valueOfEight(chunk uint64) int64 {
	chunk = (chunk * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	chunk = (chunk * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return int64(chunk * (10000<<32 + 1) >> 32)
}

// quickFloat reads a number without an exponent, and returns its length. That is 0 if it needs more care.
func quickFloat(text *[window]byte) (float32, int) {
	sign := 0
	if text[0] == '-' {
		sign = 1
	}
	whole, at := int64(text[sign]-'0'), sign+1
	if whole > 9 {
		return 0, 0
	}
	if isDigit(text[at]) {
		chunk, count := eight(text[sign:])
		if whole == 0 {
			return 0, 0
		}
		whole, at = valueOfEight(chunk<<((64-8*count)&63)), sign+count
	}
	value, unread := float64(whole), 0.0
	if text[at] == '.' {
		chunk, count := eight(text[at+1:])
		if count == 0 {
			return 0, 0
		}
		fraction := valueOfEight(chunk) * 1e8
		if at += 1 + count; count == 8 {
			chunk, count = eight(text[at:])
			_, more := eight(text[at+8:])
			fraction, at, unread = fraction+valueOfEight(chunk), at+count+more*(count>>3), 1e-16
		}
		value += float64(fraction) * 1e-16
	}
	// The number lies between these bounds, so it rounds as they do if they agree.
	low, high := float32(value*(1-0x1p-50)), float32(value*(1+0x1p-50)+unread)
	if low != high || !endsNumber[text[at]] {
		return 0, 0
	}
	return math.Float32frombits(math.Float32bits(low) | uint32(sign)<<31), at
}

// plainNumber stores the number at a position as the next element, for which there must be room, and returns where
// it ends. It is the quick way for what is common: the result is 0 for any other text or dtype, which the caller then
// reads with care.
func (b *builder) plainNumber(text string, at int) int {
	if b.floats == nil {
		return b.exactNumber(text, at)
	}
	var value float32
	var length int
	if rest := text[at:]; len(rest) >= window {
		value, length = quickFloat((*[window]byte)(unsafe.Slice(unsafe.StringData(rest), window)))
	} else {
		var padded [window]byte
		copy(padded[:], rest)
		value, length = quickFloat(&padded)
	}
	if length == 0 {
		return 0
	}
	b.floats[b.count] = value
	b.count++
	return at + length
}

// exactNumber is plainNumber for dtypes other than float32.
func (b *builder) exactNumber(text string, at int) int {
	start := at
	if at < len(text) && text[at] == '-' {
		start++
	}
	negative := start > at
	value, at := digits(text, start, 0)
	count, decimals := at-start, 0
	if count == 0 || count > 1 && text[start] == '0' {
		return 0
	}
	if at+1 < len(text) && text[at] == '.' && isDigit(text[at+1]) {
		value, at = digits(text, at+1, value)
		decimals = at - start - count - 1
	}
	switch dtype := b.values.DType(); {
	case count+decimals > len(powers) || at == len(text) || !endsNumber[text[at]]:
		return 0
	case dtype == dense.Float64 && value < 1<<53:
		size := float64(value) / powers[decimals]
		if negative {
			size = -size
		}
		dense.Data[float64](b.values)[b.count] = size
	case decimals > 0:
		return 0
	case dtype == dense.Uint8 && !negative && value <= math.MaxUint8:
		b.bytes[b.count] = uint8(value)
	case !dtype.IsInteger() || setInteger(b.values, b.count, integer{value, negative}) != nil:
		return 0
	}
	b.count++
	return at
}

// moreNumbers takes the plain numbers that follow an element, in its list and in the lists of the same length beside
// that. It adds them to the counts of the open lists.
func (b *builder) moreNumbers(s *scanner, counts []int) {
	text, at, room, last := s.text, s.at, b.values.Len(), len(counts)-1
	for at+4 < len(text) && b.count < room {
		next, crosses := at, text[at] == ']' && last > 0 && counts[last] == b.shape[last]
		if crosses {
			next++
		}
		if text[next] != ',' {
			break
		}
		if next++; text[next] == ' ' {
			next++
		}
		if crosses {
			if text[next] != '[' {
				break
			}
			next++
		}
		end := b.plainNumber(text, next)
		if end == 0 {
			break
		}
		if at = end; crosses {
			counts[last-1], counts[last] = counts[last-1]+1, 0
		}
		counts[last]++
	}
	s.at = at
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
