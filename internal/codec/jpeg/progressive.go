package jpeg

// progress adds what a progressive scan holds of one block.
func (s *scan) progress(r *bitReader, m *member, b *block) {
	switch {
	case s.first == 0 && s.refines:
		b[0] |= int16(r.take(1)) << s.low
	case s.first == 0:
		_, difference := r.next(m.dc)
		m.previous += difference
		b[0] = m.previous << s.low
	case s.refines:
		s.refine(r, m.ac, b)
	case s.emptyBlocks > 0:
		s.emptyBlocks--
	default:
		s.approximate(r, m.ac, b)
	}
}

// approximate reads the high bits of a band of AC coefficients.
func (s *scan) approximate(r *bitReader, t *table, b *block) {
	for k := s.first; k <= s.last; k++ {
		e, number := r.next(t)
		if k += e.run(); e.mask() != 0 {
			b[zigzag[k&127]&63] = number << (s.low & 15)
		} else if e.run() != 15 {
			s.emptyBlocks = 1<<e.run() + r.take(e.run()) - 1
			return
		}
	}
}

// refine reads one more bit of a band of AC coefficients. Runs count only those that are still zero.
func (s *scan) refine(r *bitReader, t *table, b *block) {
	k := s.first
	for s.emptyBlocks == 0 && k <= s.last {
		e, number := r.next(t)
		if e.mask() == 0 && e.run() != 15 {
			s.emptyBlocks = 1<<e.run() + r.take(e.run())
			break
		}
		if k = s.correct(r, b, k, e.run()); number != 0 {
			b[zigzag[k&127]&63] = (number>>15 | 1) << (s.low & 15)
		}
		k++
	}
	if s.emptyBlocks > 0 {
		s.correct(r, b, k, 64)
		s.emptyBlocks--
	}
}

// correct passes some zeros from k on, reads a bit for every other coefficient on the way, and returns the next zero.
func (s *scan) correct(r *bitReader, b *block, k, zeros int) int {
	data, at, bit := r.data, r.at, int16(1)<<(s.low&15)
	for last := s.last; k <= last; k++ {
		if x := &b[zigzag[k&127]&63]; *x != 0 {
			wanted := int16(int8(data[at>>3]<<(at&7)) >> 7)
			*x += (*x>>15 | 1) * (bit & wanted &^ *x)
			at++
		} else if zeros--; zeros < 0 {
			break
		}
	}
	r.at = at
	return k
}
