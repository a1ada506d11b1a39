package jpeg

// line is a row or a column of a block, in the course of a transform.
type line [8]int32

// fractionBits is the precision of the constants in the accurate transforms. Between its two passes, a transform
// keeps spareBits of it.
const fractionBits, spareBits = 13, 2

// rounded divides by 2ⁿ.
func rounded(x int32, n uint) int32 { return (x + 1<<((n-1)&31)) >> (n & 31) }

// inverseAccurate gives side×side samples, where side is 1, 2, 4 or 8.
func inverseAccurate(dst []byte, stride int, b, steps *block, side int) {
	if side == 1 {
		dst[0] = clampByte(rounded(int32(b[0])*int32(steps[0]), 3) + 128)
		return
	}
	var rows [8]line
	for x := range 8 {
		var column line
		var ac int32
		for y := 1; y < 8; y++ {
			column[y] = int32(b[8*y+x] * steps[8*y+x])
			ac |= column[y]
		}
		if column[0] = int32(b[x] * steps[x]); ac == 0 {
			for y := range rows {
				rows[y][x] = column[0] << spareBits
			}
			continue
		}
		shift := column.invert(side) - spareBits
		for y := range rows[:side] {
			rows[y][x] = rounded(column[y], shift)
		}
	}
	for y := range rows[:side] {
		shift, samples := rows[y].invert(side)+spareBits+3, dst[y*stride:][:side]
		for x := range samples {
			samples[x] = clampByte(rounded(rows[y][x&7], shift) + 128)
		}
	}
}

// invert replaces 8 coefficients by side samples, and returns how many bits of fraction those have. Fewer than 8
// are the means of neighbouring samples.
func (v *line) invert(side int) uint {
	switch side {
	case 2:
		even, odd := v[0]<<(fractionBits+2), 29692*v[1]-10426*v[3]+6967*v[5]-5906*v[7]
		v[0], v[1] = even+odd, even-odd
		return fractionBits + 2
	case 4:
		mean, turn := v[0]<<(fractionBits+1), 15137*v[2]-6270*v[6]
		odd0, odd1 := 20995*v[1]+7373*v[3]-4926*v[5]-4176*v[7], 8697*v[1]-17799*v[3]+11893*v[5]-1730*v[7]
		v[0], v[1], v[2], v[3] = mean+turn+odd0, mean-turn+odd1, mean-turn-odd1, mean+turn-odd0
		return fractionBits + 1
	}
	sum, gap := (v[0]+v[4])<<fractionBits, (v[0]-v[4])<<fractionBits
	outer, inner := rotateEven(v[2], v[6])
	odd0, odd1, odd2, odd3 := rotateOdd(v[1], v[3], v[5], v[7])
	v[0], v[1], v[2], v[3] = sum+outer+odd0, gap+inner+odd1, gap-inner+odd2, sum-outer+odd3
	v[7], v[6], v[5], v[4] = sum+outer-odd0, gap+inner-odd1, gap-inner-odd2, sum-outer-odd3
	return fractionBits
}

// rotateEven and rotateOdd are the parts of the transform of Loeffler, Ligtenberg and Moschytz. Their matrices are
// symmetric, so they serve both directions.
func rotateEven(a, b int32) (int32, int32) { return 10703*a + 4433*b, 4433*a - 10704*b }

func rotateOdd(a, b, c, d int32) (int32, int32, int32, int32) {
	shared := 9633 * (a + b + c + d)
	ad, bc, bd, ac := -7373*(a+d), -20995*(b+c), shared-16069*(b+d), shared-3196*(a+c)
	return 12299*a + ad + ac, 25172*b + bc + bd, 16819*c + bc + ac, 2446*d + ad + bd
}
