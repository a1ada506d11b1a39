package text

import "unsafe"

// slab cuts strings from blocks of memory. A string is built by appending to what open returns, and ended by seal.
type slab struct {
	hint  int // The size of the next block.
	spare []byte
}

func (s *slab) open() []byte {
	const smallest, largest = 32, 1 << 20
	if cap(s.spare) == 0 {
		size := min(max(s.hint, smallest), largest)
		s.spare, s.hint = make([]byte, 0, size), 2*size
	}
	return s.spare
}

// seal returns built as a string. Its bytes are never written again.
func (s *slab) seal(built []byte) string {
	if len(built) == 0 {
		return ""
	}
	if len(built) > cap(s.spare) { // It outgrew the block, and the next string would too.
		s.spare = nil
	} else {
		s.spare = built[len(built):]
	}
	return unsafe.String(&built[0], len(built))
}
