package jpeg

import "iter"

// The classes of Huffman codes.
const (
	classDC = iota
	classAC
)

// code is a Huffman code as a file gives it: how many words there are of each length, and their symbols in order.
type code struct {
	counts  [16]byte
	symbols string
}

type word struct{ bits, length int }

// words yields each symbol with its word.
func (c *code) words() iter.Seq2[byte, word] {
	return func(yield func(byte, word) bool) {
		bits, next := 0, 0
		for i, count := range c.counts {
			for range count {
				if !yield(c.symbols[next], word{bits, i + 1}) {
					return
				}
				bits, next = bits+1, next+1
			}
			bits <<= 1
		}
	}
}

// usualCode returns a code of the standard's annex K, for luminance (0) or chrominance (1). Frames of video rely on
// them without saying so.
func usualCode(class, index int) *code {
	const sizes = "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b"
	c := [2][2]code{{
		{[16]byte{0, 1, 5, 1, 1, 1, 1, 1, 1}, sizes},
		{[16]byte{0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1}, sizes},
	}, {
		{[16]byte{0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125}, "\x01\x02\x03\x00\x04\x11\x05\x12\x21\x31" +
			"\x41\x06\x13\x51\x61\x07\x22\x71\x14\x32\x81\x91\xa1\x08\x23\x42\xb1\xc1\x15\x52\xd1\xf0\x24\x33\x62\x72\x82"},
		{[16]byte{0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119}, "\x00\x01\x02\x03\x11\x04\x05\x21\x31\x06" +
			"\x12\x41\x51\x07\x61\x71\x13\x22\x32\x81\x08\x14\x42\x91\xa1\xb1\xc1\x09\x23\x33\x52\xf0\x15\x62\x72\xd1" +
			"\x0a\x16\x24\x34\xe1\x25\xf1"},
	}}[class][index]
	if class == classAC {
		// The words of 16 bits go to all other runs with sizes from 1 to 10, in order.
		var taken [256]bool
		symbols := []byte(c.symbols)
		for _, symbol := range symbols {
			taken[symbol] = true
		}
		for symbol := range taken {
			if size := symbol & 15; size >= 1 && size <= 10 && !taken[symbol] {
				symbols = append(symbols, byte(symbol))
			}
		}
		c.symbols = string(symbols)
	}
	return &c
}

// entry describes a word and the bits of the number that follows it: from the top, a mask of those bits in 16 bits,
// the run of zeros in 8, and the length of both together in 8.
type entry uint32

func entryOf(symbol byte, length int) entry {
	size := entry(symbol & 15)
	return (1<<size-1)<<16 | entry(symbol>>4)<<8 | (entry(length) + size)
}

func (e entry) length() uint { return uint(uint8(e)) }
func (e entry) run() int     { return int(uint8(e >> 8)) }
func (e entry) mask() int32  { return int32(e >> 16) }

// number returns the signed number whose bits end tail.
func (e entry) number(tail uint64) int16 {
	x := int32(tail) & e.mask()
	return int16(x - e.mask()&((2*x-e.mask())>>31))
}

const shortBits = 10

// table decodes a code.
type table struct {
	code   *code
	short  [1 << shortBits]entry // By the next bits; 0 if the word is longer.
	ends   [17]int               // One more than the last word of each length.
	offset [17]int               // From a word of each length to its symbol's index.
}

func (t *table) build(c *code, class int) error {
	if t.code != nil && *t.code == *c {
		return nil
	}
	*t = table{}
	next := 0
	for symbol, w := range c.words() {
		if w.bits+1 >= 1<<w.length || class == classDC && symbol > 15 {
			return invalid("a Huffman table has too many words of %d bits, or a wrong symbol", w.length)
		}
		t.ends[w.length], t.offset[w.length] = w.bits+1, next-w.bits
		next++
		if spare := shortBits - w.length; spare >= 0 {
			for i := range 1 << spare {
				t.short[w.bits<<spare+i] = entryOf(symbol, w.length)
			}
		}
	}
	t.code = c
	return nil
}

// find returns the entry of the word that begins ahead.
func (t *table) find(ahead uint64) entry {
	if e := t.short[ahead>>(64-shortBits)]; e != 0 {
		return e
	}
	return t.findLong(ahead)
}

// findLong takes bits that begin no word for symbol 0, as libjpeg does.
//
//go:noinline
func (t *table) findLong(ahead uint64) entry {
	for length := shortBits + 1; length <= 16; length++ {
		if bits := int(ahead >> (64 - length)); bits < t.ends[length] {
			return entryOf(t.code.symbols[bits+t.offset[length]], length)
		}
	}
	return entryOf(0, 17)
}
