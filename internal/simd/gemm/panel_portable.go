package gemm

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/simd"
)

// floats returns the n floats that begin some bytes after p.
func floats(p *float32, bytes, n int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(p), bytes)), n)
}

// panelPortable is the twin of the assembly. It keeps eight sums of one row in registers.
func panelPortable(c *call) {
	const group = 8
	width := PanelWidth(simd.Portable)
	for row := range c.rows {
		start := row * c.leftStep
		if c.offsets != nil {
			start = 4 * unsafe.Slice(c.offsets, c.rows)[row]
		}
		for column := 0; column < c.columns; column += group {
			out := floats(c.output, row*c.outputStep+4*column, min(group, c.columns-column))
			var sums [group]float32
			if c.accumulate != 0 {
				copy(sums[:], out)
			}
			right := column/width*c.panelStep + column%width*4
			for _, tap := range unsafe.Slice(c.taps, c.tapCount) {
				left := floats(c.left, start+4*(tap+c.skipped), c.depth)
				if len(out) == group {
					addEight(&sums, left, unsafe.Add(unsafe.Pointer(c.right), right), c.rightStep)
				} else {
					addFew(sums[:len(out)], left, &floats(c.right, right, 1)[0], c.rightStep)
				}
				right += c.depth * c.rightStep
			}
			c.finish(out, &sums, row, column)
		}
	}
}

func addEight(sums *[8]float32, left []float32, right unsafe.Pointer, step int) {
	s0, s1, s2, s3, s4, s5, s6, s7 := sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7]
	for k, a := range left {
		b := (*[8]float32)(unsafe.Add(right, k*step))
		s0, s1, s2, s3 = s0+a*b[0], s1+a*b[1], s2+a*b[2], s3+a*b[3]
		s4, s5, s6, s7 = s4+a*b[4], s5+a*b[5], s6+a*b[6], s7+a*b[7]
	}
	*sums = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
}

func addFew(sums, left []float32, right *float32, step int) {
	for k, a := range left {
		for j, b := range floats(right, k*step, len(sums)) {
			sums[j] += a * b
		}
	}
}

func (c *call) finish(out []float32, sums *[8]float32, row, column int) {
	for j, sum := range sums[:len(out)] {
		place := 4 * (column + j)
		if c.scale != nil {
			sum = float32(sum * floats(c.scale, place, 1)[0])
		}
		if c.shift != nil {
			sum += floats(c.shift, place, 1)[0]
		}
		if c.residual != nil {
			sum += floats(c.residual, row*c.outputStep+place, 1)[0]
		}
		if c.clamp != 0 {
			sum = min(max(sum, c.low), c.high)
		}
		out[j] = sum
	}
}
