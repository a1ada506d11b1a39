package fft

// MaxLanes is the most sequences that are transformed together. Batches are best cut at its multiples.
const MaxLanes = 16

// Transform is the transform of one length, with its scratch memory. It is for one goroutine at a time.
// Complex numbers are given as pairs of a real and an imaginary part. Inverses are scaled by 1/n.
type Transform[F Float] struct {
	n    int
	plan *plan[F]
	// A real sequence of even length is transformed as half as many complex numbers, and these then part its halves.
	splitters []twiddle[F]
	lanes     int
	x, spare  signal[F]
}

// NewComplex returns a transform of n complex numbers, at least 1.
func NewComplex[F Float](n int) *Transform[F] { return &Transform[F]{n: n, plan: newPlan[F](n)} }

// NewReal returns a transform between n real numbers, at least 1, and the n/2+1 bins of their spectrum.
func NewReal[F Float](n int) *Transform[F] {
	if n%2 == 1 {
		return NewComplex[F](n)
	}
	t := &Transform[F]{n: n, plan: newPlan[F](n / 2)}
	for k := range n/4 + 1 {
		t.splitters = append(t.splitters, root[F](k, n))
	}
	return t
}

// Clone returns a transform for another goroutine, which shares t's tables.
func (t *Transform[F]) Clone() *Transform[F] {
	return &Transform[F]{n: t.n, plan: t.plan, splitters: t.splitters}
}

// take returns how many of some sequences to transform next, and makes room for them.
func (t *Transform[F]) take(sequences int) int {
	const budget = 1 << 18
	lanes := min(sequences, MaxLanes, max(budget/t.plan.size, 1))
	if lanes > 8 {
		lanes &^= 7 // Whole vectors.
	}
	if lanes > t.lanes {
		t.lanes, t.x, t.spare = lanes, newSignal[F](lanes*(t.plan.size+1)), newSignal[F](lanes*(t.plan.size+1))
	}
	return lanes
}

func (t *Transform[F]) inverse(lanes int) signal[F] {
	return t.plan.forward(t.x.swapped(), t.spare, lanes).swapped()
}

// Complex sees src as [outer, n, inner], and transforms the sequences [lo, hi) of the outer·inner along its middle
// axis. dst may be src.
func (t *Transform[F]) Complex(dst, src []F, lo, hi, inner int, inverse bool) {
	start := func(sequence int) int { return 2 * (sequence/inner*t.n*inner + sequence%inner) }
	for lo < hi {
		lanes := t.take(hi - lo)
		if inner == 1 {
			loadRows(t.x, lanes, t.n, src[start(lo):], 2*t.n)
		}
		for l := 0; l < lanes && inner > 1; l++ {
			t.x.load(l, lanes, t.n, src[start(lo+l):], 2*inner)
		}
		var y signal[F]
		scale := F(1)
		if inverse {
			y, scale = t.inverse(lanes), 1/F(t.n)
		} else {
			y = t.plan.forward(t.x, t.spare, lanes)
		}
		if inner == 1 {
			storeRows(y, lanes, t.n, dst[start(lo):], 2*t.n, scale)
		}
		for l := 0; l < lanes && inner > 1; l++ {
			y.store(l, lanes, t.n, dst[start(lo+l):], 2*inner, scale)
		}
		lo += lanes
	}
}

// Spectra fills dst with the spectra of the rows of src, which begin stride numbers apart.
func (t *Transform[F]) Spectra(dst, src []F, stride int) {
	bins := t.n/2 + 1
	for row, rows := 0, len(dst)/(2*bins); row < rows; {
		lanes := t.take(rows - row)
		if t.n%2 == 0 {
			loadRows(t.x, lanes, t.n/2, src[row*stride:], stride)
		} else {
			clear(t.x.im)
			for i := range t.n * lanes {
				t.x.re[i] = src[(row+i%lanes)*stride+i/lanes]
			}
		}
		y := t.plan.forward(t.x, t.spare, lanes)
		if t.n%2 == 0 {
			copy(y.re[t.n/2*lanes:], y.re[:lanes])
			copy(y.im[t.n/2*lanes:], y.im[:lanes])
			split(y, t.splitters, t.n/2, lanes)
		}
		storeRows(y, lanes, bins, dst[row*2*bins:], 2*bins, 1)
		row += lanes
	}
}

// Signals fills dst with the real sequences whose spectra are the rows of src, which begin stride numbers apart.
// It ignores the imaginary parts that are 0 in any such spectrum.
func (t *Transform[F]) Signals(dst, src []F, stride int) {
	half := t.n / 2
	for row, rows := 0, len(dst)/t.n; row < rows; {
		lanes := t.take(rows - row)
		loadRows(t.x, lanes, half+1, src[row*stride:], stride)
		clear(t.x.im[:lanes])
		if t.n%2 == 0 {
			clear(t.x.im[half*lanes:][:lanes])
			join(t.x, t.splitters, half, lanes)
			storeRows(t.inverse(lanes), lanes, half, dst[row*t.n:], t.n, 1/F(half))
		} else {
			for i := lanes; i < (half+1)*lanes; i++ {
				mirror := (t.n-i/lanes)*lanes + i%lanes
				t.x.re[mirror], t.x.im[mirror] = t.x.re[i], -t.x.im[i]
			}
			for i, v := range t.inverse(lanes).re[:t.n*lanes] {
				dst[(row+i%lanes)*t.n+i/lanes] = v / F(t.n)
			}
		}
		row += lanes
	}
}

// split turns the transform of even samples plus i times odd ones, with element 0 repeated at half, into the bins.
func split[F Float](x signal[F], splitters []twiddle[F], half, lanes int) {
	for k, w := range splitters {
		mixMirrored(x, k*lanes, (half-k)*lanes, lanes, twiddle[F]{w.im, -w.re})
	}
}

// join undoes split.
func join[F Float](x signal[F], splitters []twiddle[F], half, lanes int) {
	for k, w := range splitters {
		mixMirrored(x, k*lanes, (half-k)*lanes, lanes, twiddle[F]{w.im, w.re})
	}
}

// mixMirrored takes the runs a and b. With s and d the half sum and difference of a and the conjugate of b, it sets
// a to s + w·d, and b to the conjugate of s - w·d.
//
//nolint:unconvert // The conversions keep Go from fusing the products.
func mixMirrored[F Float](x signal[F], a, b, lanes int, w twiddle[F]) {
	aRe, aIm, bRe, bIm := x.re[a:][:lanes], x.im[a:][:lanes], x.re[b:][:lanes], x.im[b:][:lanes]
	if tunedMix(aRe, aIm, bRe, bIm, w) {
		return
	}
	for l := range aRe {
		sumRe, sumIm := F((aRe[l]+bRe[l])*0.5), F((aIm[l]-bIm[l])*0.5)
		re, im := w.times((aRe[l]-bRe[l])*0.5, (aIm[l]+bIm[l])*0.5)
		aRe[l], aIm[l], bRe[l], bIm[l] = sumRe+re, sumIm+im, sumRe-re, im-sumIm
	}
}
