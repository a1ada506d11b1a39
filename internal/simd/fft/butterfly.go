package fft

// portable sees x as [radix, m, run] and y as [m, radix, run]. It transforms along the radix, and multiplies result k
// of row j by twiddle k-1 of that row.
func (s *stage[F]) portable(y, x signal[F], run int) {
	switch s.radix {
	case 2:
		radix2(y, x, s.twiddles, run)
	case 4:
		radix4(y, x, s.twiddles, run)
	default:
		oddRadix(y, x, s, run)
	}
}

func radix2[F Float](y, x signal[F], twiddles []twiddle[F], run int) {
	half := len(twiddles) * run
	for j, w := range twiddles {
		for from, to := j*run, 2*j*run; from < (j+1)*run; from, to = from+1, to+1 {
			aRe, aIm, bRe, bIm := x.re[from], x.im[from], x.re[from+half], x.im[from+half]
			y.re[to], y.im[to] = aRe+bRe, aIm+bIm
			y.re[to+run], y.im[to+run] = w.times(aRe-bRe, aIm-bIm)
		}
	}
}

func radix4[F Float](y, x signal[F], twiddles []twiddle[F], run int) {
	m := len(twiddles) / 3
	quarter := m * run
	xRe, xIm, yRe, yIm := x.re, x.im[:len(x.re)], y.re, y.im[:len(y.re)]
	for j := range m {
		w := (*[3]twiddle[F])(twiddles[3*j:])
		for from, to := j*run, 4*j*run; from < (j+1)*run; from, to = from+1, to+1 {
			a, b, c, d := from, from+quarter, from+2*quarter, from+3*quarter
			evenRe, evenIm, lessRe, lessIm := xRe[a]+xRe[c], xIm[a]+xIm[c], xRe[a]-xRe[c], xIm[a]-xIm[c]
			oddRe, oddIm, turnRe, turnIm := xRe[b]+xRe[d], xIm[b]+xIm[d], xIm[b]-xIm[d], xRe[d]-xRe[b]
			yRe[to], yIm[to] = evenRe+oddRe, evenIm+oddIm
			yRe[to+run], yIm[to+run] = w[0].times(lessRe+turnRe, lessIm+turnIm)
			yRe[to+2*run], yIm[to+2*run] = w[1].times(evenRe-oddRe, evenIm-oddIm)
			yRe[to+3*run], yIm[to+3*run] = w[2].times(lessRe-turnRe, lessIm-turnIm)
		}
	}
}

// oddRadix pairs input t with radix-t, and result k with radix-k, since their roots are conjugate.
//
//nolint:unconvert // The conversions keep Go from fusing the products.
func oddRadix[F Float](y, x signal[F], s *stage[F], run int) {
	var sums, differences [maxRadix/2 + 1]twiddle[F]
	radix, m := s.radix, len(s.twiddles)/(s.radix-1)
	for j := range m {
		w := s.twiddles[j*(radix-1):]
		for from, to := j*run, radix*j*run; from < (j+1)*run; from, to = from+1, to+1 {
			first := twiddle[F]{x.re[from], x.im[from]}
			total := first
			for t := 1; t <= radix/2; t++ {
				a, b := from+t*m*run, from+(radix-t)*m*run
				sums[t] = twiddle[F]{x.re[a] + x.re[b], x.im[a] + x.im[b]}
				differences[t] = twiddle[F]{x.re[a] - x.re[b], x.im[a] - x.im[b]}
				total.re, total.im = total.re+sums[t].re, total.im+sums[t].im
			}
			y.re[to], y.im[to] = total.re, total.im
			for k := 1; k <= radix/2; k++ {
				even, odd := first, twiddle[F]{}
				for t, turn := 1, k; t <= radix/2; t, turn = t+1, turn+k {
					if turn >= radix {
						turn -= radix
					}
					r := s.roots[turn]
					even.re, even.im = even.re+F(r.re*sums[t].re), even.im+F(r.re*sums[t].im)
					odd.re, odd.im = odd.re-F(r.im*differences[t].im), odd.im+F(r.im*differences[t].re)
				}
				a, b := to+k*run, to+(radix-k)*run
				y.re[a], y.im[a] = w[k-1].times(even.re+odd.re, even.im+odd.im)
				y.re[b], y.im[b] = w[radix-k-1].times(even.re-odd.re, even.im-odd.im)
			}
		}
	}
}
