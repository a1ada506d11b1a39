package gemm

// Split cuts a batch of products into tasks for a team. Neighbouring tasks, which one member tends to take, share the
// larger of the two operands, so that each core reads only its part of it.
type Split struct {
	Tasks int

	rows, columns           int
	height, width           int
	rowBlocks, columnBlocks int
	byColumns               bool
}

const (
	// Work is counted in multiplications. A task of minTaskWork takes about a microsecond or two.
	minTaskWork  = 96 << 10
	goodTaskWork = 1 << 20
	maxTaskWork  = 32 << 20 // Bounds the wait for the last task, and for a cancellation.
	// streamRows is the number of rows whose multiplications take as long as fetching the weights.
	streamRows = 4
)

// Shares returns the number of tasks to make of some work, counted in multiplications, for a number of threads.
func Shares(work, threads int) int {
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
	s := Split{rows: rows, columns: columns}
	if batch == 0 || rows == 0 || columns == 0 {
		return s
	}
	wanted := ceilDiv(Shares(batch*max(rows, streamRows)*max(depth, 8)*columns, threads), batch)
	tiles, panels := ceilDiv(rows, TileRows), ceilDiv(columns, panelWidth)
	s.byColumns = depth*columns > rows*leftDepth && (panels >= 2*threads || panels%threads == 0 || tiles < panels)
	if s.byColumns {
		s.columnBlocks = min(wanted, panels)
		s.rowBlocks = min(wanted/s.columnBlocks, tiles)
		if s.columnBlocks%threads != 0 && wanted > panels && tiles >= 8*threads {
			s.rowBlocks = roundUp(s.rowBlocks, threads)
		}
	} else {
		// Every block of rows reads all the weights, so it stays tall while there are columns to cut instead.
		s.rowBlocks = min(wanted, tiles, roundUp(ceilDiv(rows, minBlockRows), threads))
		s.columnBlocks = min(wanted/s.rowBlocks, panels)
		if s.columnBlocks < 2 || depth*columns <= blockFloats {
			s.rowBlocks, s.columnBlocks = min(wanted, tiles), 1
		}
	}
	s.height, s.width = TileRows, panelWidth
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
	return item, Part(s.rows, s.height, s.rowBlocks, row), Part(s.columns, s.width, s.columnBlocks, column)
}

// Part returns one of some nearly equal parts of [0, size), whose inner bounds are multiples of unit.
func Part(size, unit, parts, i int) Range {
	if parts == 1 {
		return Range{0, size}
	}
	units := ceilDiv(size, unit)
	return Range{units * i / parts * unit, min(units*(i+1)/parts*unit, size)}
}
