package jpeg

import "math/bits"

// book is a code's use in one scan.
type book struct {
	counts  [256]int
	words   [256]word
	defined bool
}

// writer appends coded data to a file.
type writer struct {
	data     []byte
	books    [2][2]book
	counting bool // Count the symbols, and write nothing.
	bits     uint64
	held     int // The low bits of bits that are not yet in data.
	// corrections are bits that refine coefficients, and must wait for the next symbol.
	corrections []byte
}

const runOf16 = 0xf0

func (w *writer) put(value, length int) {
	if w.counting {
		return
	}
	w.bits = w.bits<<length | uint64(value)&(1<<length-1)
	for w.held += length; w.held >= 8; {
		w.held -= 8
		if w.data = append(w.data, byte(w.bits>>w.held)); byte(w.bits>>w.held) == 0xff {
			w.data = append(w.data, 0)
		}
	}
}

func (w *writer) symbol(b *book, symbol int) {
	b.counts[symbol]++
	w.put(b.words[symbol].bits, b.words[symbol].length)
}

// number writes a run of zeros and the number that follows it.
func (w *writer) number(b *book, run int, x int16) {
	size := bits.Len16(uint16(max(x, -x)))
	w.symbol(b, run<<4|size)
	w.put(int(x+x>>15), size)
}

func (w *writer) encodeScan(s *scan) {
	var previous [3]int16
	for unit := range s.unitsDown * s.unitsAcross {
		for i, m := range s.members {
			corner := unit/s.unitsAcross*m.down*m.blockStride + unit%s.unitsAcross*m.across
			for k := range m.down * m.across {
				b := &m.blocks[corner+k/m.across*m.blockStride+k%m.across]
				if dc := b[0] >> s.low; s.first == 0 && s.refines {
					w.put(int(dc), 1)
				} else if s.first == 0 {
					w.number(&w.books[classDC][m.quantIndex], 0, dc-previous[i])
					previous[i] = dc
				}
				if s.last > 0 {
					w.encodeBand(s, &w.books[classAC][m.quantIndex], b)
				}
			}
		}
	}
	w.endEmptyBlocks(s, &w.books[classAC][s.members[0].quantIndex])
	w.put(0x7f, 7)
	w.held = 0
}

// encodeBand writes a block's AC coefficients.
func (w *writer) encodeBand(s *scan, ac *book, b *block) {
	const mostEmptyBlocks, mostCorrections = 0x7fff, 937 // The latter is libjpeg's.
	var values [64]int16
	lastNew := 0
	for k := max(s.first, 1); k <= s.last; k++ {
		x := b[zigzag[k]]
		magnitude := max(x, -x) >> s.low
		if values[k] = (x>>15 | 1) * magnitude; magnitude == 1 || magnitude > 1 && !s.refines {
			lastNew = k
		}
	}
	if lastNew > 0 {
		w.endEmptyBlocks(s, ac)
	}
	run := 0
	for k := max(s.first, 1); k <= s.last; k++ {
		x := values[k]
		if x == 0 {
			run++
			continue
		}
		for ; run > 15 && k <= lastNew; run -= 16 {
			w.symbol(ac, runOf16)
			w.putCorrections()
		}
		if s.refines && max(x, -x) > 1 {
			w.corrections = append(w.corrections, byte(x&1))
			continue
		}
		w.number(ac, run, x)
		w.putCorrections()
		run = 0
	}
	if lastNew < s.last {
		if s.emptyBlocks++; s.first == 0 || s.emptyBlocks == mostEmptyBlocks || len(w.corrections) > mostCorrections {
			w.endEmptyBlocks(s, ac)
		}
	}
}

// endEmptyBlocks writes how many blocks have ended early since the last symbol.
func (w *writer) endEmptyBlocks(s *scan, ac *book) {
	if s.emptyBlocks > 0 {
		size := bits.Len(uint(s.emptyBlocks)) - 1
		w.symbol(ac, size<<4)
		w.put(s.emptyBlocks, size)
		w.putCorrections()
		s.emptyBlocks = 0
	}
}

func (w *writer) putCorrections() {
	for _, bit := range w.corrections {
		w.put(int(bit), 1)
	}
	w.corrections = w.corrections[:0]
}
