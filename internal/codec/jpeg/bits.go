package jpeg

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// padding is more zero bytes than one block can read.
const padding = 288

// bitReader reads the coded data between two markers. Past its end come zeros.
type bitReader struct {
	data    []byte // Without the zeros that follow each 0xff in the file, and with padding.
	at, end uint   // In bits.
}

// load takes the data up to the next marker, and returns the rest of the file.
func (r *bitReader) load(file []byte) []byte {
	r.data = r.data[:0]
	for len(file) > 0 {
		plain := bytes.IndexByte(file, 0xff)
		if plain < 0 {
			plain = len(file)
		}
		r.data, file = append(r.data, file[:plain]...), file[plain:]
		for len(file) >= 2 && file[1] == 0xff {
			file = file[1:]
		}
		if len(file) < 2 || file[1] != 0 {
			break
		}
		r.data, file = append(r.data, 0xff), file[2:]
	}
	r.at, r.end = 0, 8*uint(len(r.data))
	r.data = append(r.data, make([]byte, padding)...)
	return file
}

// overrun reports whether more was read than there is. Call it before each block: it keeps reads in the padding.
func (r *bitReader) overrun() bool {
	r.at = min(r.at, r.end+1)
	return r.at > r.end
}

// peek returns 57 bits or more from a position on, at the top of the result.
func peek(data []byte, at uint) uint64 { return binary.BigEndian.Uint64(data[at>>3:]) << (at & 7) }

// take reads up to 16 bits.
func (r *bitReader) take(n int) int {
	ahead := peek(r.data, r.at)
	r.at += uint(n)
	return int(ahead >> 48 >> (16 - uint(n)&31))
}

// next reads a word and its number.
func (r *bitReader) next(t *table) (entry, int16) {
	ahead := peek(r.data, r.at)
	e := t.find(ahead)
	r.at += e.length()
	return e, e.number(bits.RotateLeft64(ahead, int(e.length())))
}

// block holds the coefficients of 8x8 samples, by rows.
type block [64]int16

// sequential reads a whole block into zeros, with the difference in place of its DC coefficient.
func (r *bitReader) sequential(b *block, dc, ac *table) {
	_, b[0] = r.next(dc)
	data, at := r.data, r.at
	// Each word is looked up in the bits that the last left over, so that the next load overlaps the look-up.
	ahead := peek(data, at)
	for k := 1; k < 64; k++ {
		e := ac.short[ahead>>(64-shortBits)]
		if e == 0 {
			e = ac.findLong(ahead)
		}
		ahead = bits.RotateLeft64(peek(data, at), int(e.length()))
		at += e.length()
		k += e.run()
		if e.mask() != 0 {
			b[zigzag[k&127]&63] = e.number(ahead)
		} else if e.run() != 15 {
			break
		}
	}
	r.at = at
}
