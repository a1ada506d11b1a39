package strided

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// shortRun is the length below which a loop beats a call of copy.
const shortRun = 5

func copySmall[T any](p *Copy, dst, src *dense.Tensor, from int) {
	copyTile(dense.Data[T](dst), dense.Data[T](src), p.to, from, p.rows, p.cols)
}

func bodyOf[T any](p *Copy) func(*ops.Call, int, int) {
	across, down := ceilDiv(p.cols.n, p.width), ceilDiv(p.rows.n, p.height)
	return func(_ *ops.Call, lo, hi int) {
		dst, src := dense.Data[T](p.dst), dense.Data[T](p.src)
		var plane, row, col int
		if lo > 0 {
			plane, row, col = lo/(across*down), lo/across%down*p.height, lo%across*p.width
		}
		at := p.plane(plane)
		for range hi - lo {
			rows, cols := p.rows, p.cols
			rows.n, cols.n = min(p.height, rows.n-row), min(p.width, cols.n-col)
			to, from := at.dst+row*rows.dst+col*cols.dst, at.src+row*rows.src+col*cols.src
			if p.transposes {
				vec.Transpose32(dense.Data[uint32](p.dst)[to:], rows.dst, dense.Data[uint32](p.src)[from:], cols.src,
					cols.n, rows.n)
			} else {
				copyTile(dst, src, to, from, rows, cols)
			}
			if col += p.width; col < p.cols.n {
				continue
			}
			if col, row = 0, row+p.height; row < p.rows.n {
				continue
			}
			if row, plane = 0, plane+1; at.n > 1 {
				at = axis{at.n - 1, at.dst + p.outer[0].dst, at.src + p.outer[0].src}
			} else {
				at = p.plane(plane)
			}
		}
	}
}

// plane returns a plane's offsets, and in n how many planes from it on are a step of the first outer axis apart.
func (p *Copy) plane(index int) axis {
	at := axis{0, p.to, p.from}
	for i, a := range p.outer {
		step := index % a.n
		if index /= a.n; i == 0 {
			at.n = a.n - step
		}
		at.dst += step * a.dst
		at.src += step * a.src
	}
	return at
}

func copyTile[T any](dst, src []T, to, from int, rows, cols axis) {
	if cols.n < shortRun && rows.n > cols.n {
		rows, cols = cols, rows
	}
	if cols.dst == 1 && cols.src == 1 {
		copyRuns(dst, src, to, from, rows, cols.n)
		return
	}
	for range rows.n {
		switch {
		case cols.dst != 1:
			scatterRow(dst, src, to, from, cols)
		case cols.src == 0:
			fillRow(dst[to:][:cols.n], src[from])
		default:
			gatherRow(dst[to:][:cols.n], src, from, cols.src)
		}
		to += rows.dst
		from += rows.src
	}
}

func copyRuns[T any](dst, src []T, to, from int, rows axis, length int) {
	for range rows.n {
		copy(dst[to:to+length], src[from:from+length])
		to += rows.dst
		from += rows.src
	}
}

func scatterRow[T any](dst, src []T, to, from int, cols axis) {
	for range cols.n {
		dst[to] = src[from]
		to += cols.dst
		from += cols.src
	}
}

func gatherRow[T any](row, src []T, from, stride int) {
	for i := range row {
		row[i] = src[from]
		from += stride
	}
}

func fillRow[T any](row []T, value T) {
	const seed = 16
	for i := range row[:min(len(row), seed)] {
		row[i] = value
	}
	for done := seed; done < len(row); done *= 2 {
		copy(row[done:], row[:done])
	}
}
