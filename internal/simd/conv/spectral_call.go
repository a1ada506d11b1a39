package conv

import "unsafe"

const (
	spectralColumns = 16 // The output channels of one call.
	chunkChannels   = 32 // The input channels whose weights stay in the first cache while the groups go by.
	groupTiles      = 4
	groupFloats     = maxSide * maxSide * groupTiles // For each channel.
	// chunksPerCall bounds a call's chunks times its groups. Each takes about a microsecond.
	chunksPerCall = 64
)

// pointNorms turn the values of a filter at the points of F(4,3) into its transform.
var pointNorms = [maxSide]float64{1 / (squareA * squareB), 1 / normA, 1 / normA, 1 / normB, 1 / normB, 1}

// spectralCall is the argument of the kernel that takes filters as polynomials in two variables, and multiplies
// transformed tiles by their values at each position.
type spectralCall struct {
	weights        *float32 // [chunk, channel, tap, column]
	tiles          *float32 // [chunk, group, position, tile, channel]
	sums           *float32 // [group, position, tile, column], which it adds to.
	chunks, groups int
	aheadStep      int // Bytes of the next chunk's weights to prefetch for each channel and row of positions.
	constants      [4]float32
	points         [4]float32
}

func newSpectralCall(sums []float32, groups int) spectralCall {
	return spectralCall{
		sums: &sums[0], groups: groups, aheadStep: ceilDiv(4*9*spectralColumns, maxSide*groups),
		constants: [...]float32{pointA, pointB, squareA, squareB},
		points:    [...]float32{pointA, -pointA, pointB, -pointB},
	}
}

// valueAt returns a polynomial of three coefficients at one of the six points.
func (c *spectralCall) valueAt(point int, g [3]float32) float32 {
	switch point {
	case 0:
		return g[0]
	case maxSide - 1:
		return g[2]
	}
	x := c.points[point-1]
	return (g[2]*x+g[1])*x + g[0]
}

// spectralPortable is the twin of the assembly.
func spectralPortable(c *spectralCall) {
	weights := unsafe.Slice((*[3][3][spectralColumns]float32)(unsafe.Pointer(c.weights)), c.chunks*chunkChannels)
	tiles := unsafe.Slice((*[groupFloats][chunkChannels]float32)(unsafe.Pointer(c.tiles)), c.chunks*c.groups)
	sums := unsafe.Slice((*[groupFloats][spectralColumns]float32)(unsafe.Pointer(c.sums)), c.groups)
	for channel := range weights {
		chunk, g := tiles[channel/chunkChannels*c.groups:], &weights[channel]
		for position := range maxSide * maxSide {
			for column := range spectralColumns {
				var row [3]float32
				for j := range row {
					row[j] = c.valueAt(position/maxSide, [3]float32{g[0][j][column], g[1][j][column], g[2][j][column]})
				}
				weight := c.valueAt(position%maxSide, row)
				for group := range sums {
					for i := position * groupTiles; i < (position+1)*groupTiles; i++ {
						sums[group][i][column] += weight * chunk[group][i][channel%chunkChannels]
					}
				}
			}
		}
	}
}

// SpectralLayout rearranges a 3×3 filter as [vector of outputs, input, tap, output]. It is a dense.Layout.
type SpectralLayout struct{ in, out int }

// Pack fills dst with the packed form of a filter.
func (l SpectralLayout) Pack(dst, src []float32) { l.convert(dst, src, true) }

// Unpack undoes Pack.
func (l SpectralLayout) Unpack(dst, src []float32) { l.convert(src, dst, false) }

func (l SpectralLayout) convert(packed, plain []float32, pack bool) {
	type vector = [spectralColumns]float32
	for channel := range l.in {
		for column := 0; column < l.out; column += spectralColumns {
			for tap := range 9 {
				to := (*vector)(packed[column*l.in*9+(channel*9+tap)*spectralColumns:])
				from := (*vector)(plain[(tap*l.in+channel)*l.out+column:])
				if !pack {
					to, from = from, to
				}
				moved := *from // Through a copy, it is moved without a call.
				*to = moved
			}
		}
	}
}
