package gemm

// Left is the left operand of a product.
type Left struct {
	Data   []float32
	Stride int   // Between the starts of rows, if Starts is nil.
	Starts []int // Where each row starts, in ascending order.
	Origin int   // With Starts: the position that Data begins at, if it holds only a part of the operand.
	// Taps, if not nil, gathers a row from runs of equal length that begin this far from its start. It ascends.
	Taps []int
}

// check panics unless Data holds the rows.
func (a *Left) check(rows Range, depth int) {
	first, last := rows.From*a.Stride, (rows.To-1)*a.Stride
	if a.Starts != nil {
		first, last = a.Starts[rows.From], a.Starts[rows.To-1]
	}
	if a.Taps != nil {
		first += a.Taps[0]
		depth = a.Taps[len(a.Taps)-1] + depth/len(a.Taps)
	}
	need(a.Data, first-a.Origin)
	need(a.Data, last+depth-a.Origin)
}

// Right is the right operand of a product.
type Right struct {
	Data           []float32
	Depth, Columns int
	Packed         bool // Data is in the panels that a [Layout] makes.
	Stride         int  // Between rows, if it is not packed.
	// Finite, if not nil, reports whether all of a packed Data is finite. Zeros on the left may then be passed over.
	Finite func() bool
}

// Output is a row-major matrix that receives a product. It overlaps no operand.
type Output struct {
	Data       []float32
	Stride     int
	Accumulate bool // The product is added to what Data holds, before the epilogue.
}

// Range is the interval [From, To).
type Range struct{ From, To int }

// Len returns the number of elements.
func (r Range) Len() int { return r.To - r.From }

// Epilogue turns a sum into Activation(clamp(sum·Scale + Shift + Residual)). The zero value leaves it alone.
type Epilogue struct {
	Scale, Shift []float32 // One for each column, or none.
	Residual     []float32 // Laid out like the output, which it must not overlap; or none.
	Clamp        bool
	Low, High    float32
	Activation   func(dst, src []float32) // Elementwise, and called in place; or nil.
}

// Skip returns the epilogue for an output that begins this many elements, and this many columns, further on.
func (e *Epilogue) Skip(elements, columns int) Epilogue {
	moved := *e
	moved.Scale, moved.Shift = skip(e.Scale, columns), skip(e.Shift, columns)
	moved.Residual = skip(e.Residual, elements)
	return moved
}

func skip(s []float32, n int) []float32 {
	if len(s) == 0 {
		return nil
	}
	return s[n:]
}

// Check panics unless the operands that are present cover an output.
func (e *Epilogue) Check(elements, columns int) {
	if len(e.Scale) != 0 {
		need(e.Scale, columns)
	}
	if len(e.Shift) != 0 {
		need(e.Shift, columns)
	}
	if len(e.Residual) != 0 {
		need(e.Residual, elements)
	}
}

func optional(s []float32, i int) *float32 {
	if len(s) == 0 {
		return nil
	}
	return &s[i]
}
