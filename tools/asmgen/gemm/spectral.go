package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These match the constants of package conv.
const (
	groupTiles    = 4
	chunkChannels = 32
	tileSide      = 6
)

// spectral emits the products of F(4×4, 3×3) with a filter that it transforms in registers. It takes one row of
// positions at a time, which needs all the registers of AVX-512.
type spectral struct {
	*emitter
	weights, tiles, sums, counter, cursor reg.Register
	weightsAhead, tilesAhead, aheadStep   reg.Register
	chunksLeft, groupsLeft, row           reg.Register
}

func emitSpectral(e *emitter) {
	e.begin("spectral", "spectralCall")
	s := &spectral{
		emitter: e, weights: reg.RBX, tiles: reg.RCX, sums: reg.RDX, counter: reg.RSI, cursor: reg.RDI,
		weightsAhead: reg.R8, tilesAhead: reg.R9, aheadStep: reg.R10, chunksLeft: reg.R11, groupsLeft: reg.R12,
		row: reg.R13,
	}
	chunkBytes := chunkChannels * 9 * e.vectorBytes()
	for i := range 4 {
		e.VBROADCASTSS(e.field("constants").Offset(4*i), s.constant(i))
	}
	e.MOVQ(e.field("weights"), s.weights)
	e.MOVQ(e.field("tiles"), s.tiles)
	e.MOVQ(e.field("chunks"), s.chunksLeft)
	e.MOVQ(e.field("aheadStep"), s.aheadStep)
	e.LEAQ(at(s.tiles, 4*tileSide*groupTiles*chunkChannels), s.tilesAhead)

	nextChunk := e.here("next_chunk")
	e.LEAQ(at(s.weights, chunkBytes), s.weightsAhead)
	e.MOVQ(e.field("sums"), s.sums)
	e.MOVQ(e.field("groups"), s.groupsLeft)
	nextGroup := e.here("next_group")
	s.positions(func() { s.take(0) })
	e.XORQ(s.row, s.row)
	nextRow := e.here("next_row")
	s.positions(s.evaluate)
	e.INCQ(s.row)
	e.CMPQ(s.row, U8(tileSide-2))
	e.JLT(nextRow)
	s.positions(func() { s.take(2) })
	e.DECQ(s.groupsLeft)
	e.JNZ(nextGroup)
	e.ADDQ(U32(chunkBytes), s.weights)
	e.DECQ(s.chunksLeft)
	e.JNZ(nextChunk)
	e.end()
}

const spectralSums = tileSide * groupTiles

func (s *spectral) operand(i int) reg.Register  { return s.vector(spectralSums + i) }
func (s *spectral) constant(i int) reg.Register { return s.vector(spectralSums + 4 + i) }

func (s *spectral) weight(row, column int) Mem { return at(s.cursor, (3*row+column)*s.vectorBytes()) }

// take loads a row of the filter, which is its value at the point zero or infinity.
func (s *spectral) take(row int) {
	for column := range 3 {
		s.VMOVUPS(s.weight(row, column), s.operand(column))
	}
}

// evaluate takes each column of the filter as a polynomial, at the current row's point.
func (s *spectral) evaluate() {
	point := s.field("points")
	point.Index, point.Scale = s.row, 4
	s.VBROADCASTSS(point, s.operand(3))
	s.take(2)
	for _, row := range []int{1, 0} {
		for column := range 3 {
			s.VFMADD213PS(s.weight(row, column), s.operand(3), s.operand(column))
		}
	}
}

// positions adds a chunk of channels to the sums of one row of positions, and moves on to the next row.
func (s *spectral) positions(transformColumns func()) {
	const rowFloats = spectralSums * chunkChannels
	for i := range spectralSums {
		s.VMOVUPS(at(s.sums, i*s.vectorBytes()), s.vector(i))
	}
	s.MOVQ(s.weights, s.cursor)
	s.MOVQ(U32(chunkChannels), s.counter)
	next := s.here("next_channel")
	transformColumns()
	for _, offset := range []int{0, 64} {
		s.PREFETCHT1(at(s.weightsAhead, offset))
		s.PREFETCHT0(at(s.tilesAhead, offset))
	}
	s.multiply()
	s.ADDQ(s.aheadStep, s.weightsAhead)
	s.ADDQ(U8(4*spectralSums), s.tilesAhead)
	s.ADDQ(U32(9*s.vectorBytes()), s.cursor)
	s.ADDQ(U8(4), s.tiles)
	s.DECQ(s.counter)
	s.JNZ(next)
	for i := range spectralSums {
		s.VMOVUPS(s.vector(i), at(s.sums, i*s.vectorBytes()))
	}
	s.ADDQ(U32(4*(rowFloats-chunkChannels)), s.tiles)
	s.ADDQ(U32(spectralSums*s.vectorBytes()), s.sums)
}

// multiply takes the first three operands as a polynomial, and multiplies the tiles by its value at each point.
func (s *spectral) multiply() {
	use := func(position int, weight reg.Register) {
		for i := position * groupTiles; i < (position+1)*groupTiles; i++ {
			s.VFMADD231PS_BCST(at(s.tiles, 4*i*chunkChannels), weight, s.vector(i))
		}
	}
	evenB, odd, plus, evenA := s.operand(0), s.operand(1), s.operand(2), s.operand(3)
	use(0, s.operand(0))
	use(tileSide-1, s.operand(2))
	s.VMOVAPS(s.operand(0), evenA)
	s.VFMADD231PS(s.operand(2), s.constant(squareA), evenA)
	s.VFMADD231PS(s.operand(2), s.constant(squareB), evenB)
	for point, even := range []reg.Register{pointA: evenA, pointB: evenB} {
		s.VMOVAPS(even, plus)
		s.VFMADD231PS(odd, s.constant(point), plus)
		s.VFNMADD231PS(odd, s.constant(point), even)
		use(1+2*point, plus)
		use(2+2*point, even)
	}
}
