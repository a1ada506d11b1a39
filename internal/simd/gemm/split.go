package gemm

import "github.com/tenon-ml/tenon/internal/simd"

// Split cuts a batch of products into tasks for a team. Neighbouring tasks, which one member tends to take, share the
// larger of the two operands, so that each core reads only its part of it.
type Split struct {
	Tasks int

	rows, columns           int
	rowUnit, panelWidth     int
	rowBlocks, columnBlocks int
	byColumns               bool
}

const (
	// Work is counted in multiplications. A task of minTaskVectors whole vectors of them takes about four
	// microseconds, which pays for moving its operands to another core.
	minTaskVectors = 24 << 10
	goodTaskWork   = 2 << 20
	maxTaskWork    = 32 << 20 // Bounds the wait for the last task, and for a cancellation.
	// streamRows is the number of rows whose multiplications take as long as fetching the weights.
	streamRows = 4
	// With keptRows for each thread, modest weights are read by all of them, so that the rows stay with the core that
	// made them, from one layer to the next.
	keptRows = 8 * TileRows
	// goodColumns is the narrowest tile of the sparse kernel.
	goodColumns = 64
)

// Shares returns the number of tasks to make of some work, counted in multiplications, for a number of threads.
func Shares(work, threads int) int {
	minTaskWork := minTaskVectors * simd.Active().Traits().Lanes
	if work < threads*minTaskWork {
		return max(work/minTaskWork, 1)
	}
	each := work / threads
	if threads == 1 {
		return ceilDiv(each, maxTaskWork)
	}
	return threads * max(min(each/goodTaskWork, 4), ceilDiv(each, maxTaskWork), 1)
}

// NewSplit plans a batch of rows×depth×columns products. leftDepth is how many distinct floats a row of the left
// operand adds, which for a convolution is less than the depth.
func NewSplit(batch, rows, depth, leftDepth, columns, panelWidth, threads int) Split {
	s := Split{rows: rows, columns: columns, rowUnit: TileRows, panelWidth: panelWidth}
	if batch == 0 || rows == 0 || columns == 0 {
		return s
	}
	wanted := ceilDiv(Shares(batch*max(rows, streamRows)*max(depth, 8)*max(columns, 16), threads), batch)
	tiles, panels, weights := ceilDiv(rows, TileRows), ceilDiv(columns, panelWidth), depth*columns
	// Every block of rows reads all the weights, so it stays tall unless they are in the cache.
	tall := min(wanted, tiles, roundUp(ceilDiv(rows, minBlockRows), threads))
	across := panels // The most blocks of columns.
	if panelWidth < goodColumns {
		across = min(panels, max(columns/goodColumns/threads, 1)*threads)
	}
	switch {
	case weights <= simd.FitCache(blockFloats/2) && rows >= threads*keptRows:
		s.rowBlocks, s.columnBlocks = min(wanted, tiles), 1
	case weights <= simd.FitCache(4*blockFloats) && rows >= threads*keptRows:
		s.rowBlocks, s.columnBlocks = tall, 1
	case weights > rows*leftDepth && (panels >= 2*threads || panels%threads == 0 || tiles < panels):
		s.byColumns, s.columnBlocks = true, min(wanted, across)
		s.rowBlocks = min(wanted/s.columnBlocks, tiles)
		if s.columnBlocks%threads != 0 && wanted > panels && tiles >= 8*threads {
			s.rowBlocks = roundUp(s.rowBlocks, threads)
		}
	case min(wanted/tall, across) < 2:
		s.rowBlocks, s.columnBlocks = min(wanted, tiles), 1
	default:
		s.rowBlocks, s.columnBlocks = tall, min(wanted/tall, across)
	}
	s.Tasks = batch * s.rowBlocks * s.columnBlocks
	return s
}

// Task returns the part of the batch that a task computes.
func (s *Split) Task(task int) (item int, rows, columns Range) {
	blocks := s.rowBlocks * s.columnBlocks
	item, task = task/blocks, task%blocks
	row, column := task/s.columnBlocks, task%s.columnBlocks
	if s.byColumns {
		row, column = task%s.rowBlocks, task/s.rowBlocks
	}
	return item, Part(s.rows, s.rowUnit, s.rowBlocks, row), Part(s.columns, s.panelWidth, s.columnBlocks, column)
}

// Part returns one of some nearly equal parts of [0, size), whose inner bounds are multiples of unit.
func Part(size, unit, parts, i int) Range {
	if parts == 1 {
		return Range{0, size}
	}
	units := ceilDiv(size, unit)
	return Range{units * i / parts * unit, min(units*(i+1)/parts*unit, size)}
}
