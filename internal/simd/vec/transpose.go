package vec

// Transpose32 sets dst[c·dstStride+r] = src[r·srcStride+c] for r < rows and c < cols. dst must not overlap src.
func Transpose32(dst []uint32, dstStride int, src []uint32, srcStride, rows, cols int) {
	if rows == 0 || cols == 0 {
		return
	}
	need(src, cols)
	need(dst, rows)
	advance(len(src)-cols, rows, srcStride)
	advance(len(dst)-rows, cols, dstStride)

	// A block's lines stay in the first-level cache. A thin matrix gets longer blocks, to spread the cost of a call.
	const side = 64
	height, width := side, side
	if cols < side/2 {
		height *= 8
	} else if rows < side/2 {
		width *= 8
	}
	for r := 0; r < rows; r += height {
		for c := 0; c < cols; c += width {
			transposeKernel(dst[c*dstStride+r:], dstStride, src[r*srcStride+c:], srcStride,
				min(height, rows-r), min(width, cols-c))
		}
	}
}

func transposePortable(dst []uint32, dstStride int, src []uint32, srcStride, rows, cols int) {
	for c := range cols {
		out := dst[c*dstStride:][:rows]
		for r := range out {
			out[r] = src[r*srcStride+c]
		}
	}
}
