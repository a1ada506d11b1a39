// Package rowwise runs several ops on one block of rows after another. Where every op treats each row by itself, as
// dense layers and recurrent cells do, a thread takes its block through all of them, and through all passes of a loop,
// without waiting for the others, and what passes between the ops stays in its cache.
package rowwise

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Program is some steps over float32 matrices that all have the same rows. Matrices are named by their index.
type Program struct {
	Rows     int
	Matrices []Matrix
	// Start runs once, Steps in each pass, and Between after every pass but the last.
	Start, Steps, Between []Step
	Passes                int
	Outputs               []dense.Shape
}

// Home is a kind of memory.
type Home uint8

// A matrix lies in a thread's own memory, or in an operand of the kernel.
const (
	Scratch Home = iota
	Input
	Output
)

// Matrix is where an operand or a result of steps lies.
type Matrix struct {
	Columns int
	Home    Home
	Index   int  // Which input or output.
	Shared  bool // It is one row, which serves for all.
	PerPass bool // The tensor holds a matrix for each pass.
}

// Step computes the matrix Out. It is a Product, Unary or Binary if one of them is set, and otherwise copies the
// columns of its operand from First on.
type Step struct {
	Out     int
	In      []int
	Product *Product
	Unary   func(dst, src []float32)
	Binary  func(dst, a, b []float32)
	First   int
}

// Product multiplies a step's first operand by constant weights. The epilogue's operands follow that one.
type Product struct {
	ops.Epilogue
	Weights    int // The input that holds them.
	Transposed bool
	Pairs      bool // It may use a gemm.Pairing.
	Skips      bool // It may pass over zeros.
}

// Kernel returns the kernel that runs a program.
func Kernel(p *Program) ops.Kernel {
	offsets, floats := p.layOut()
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		for i, shape := range p.Outputs {
			s.Set(i, shape)
		}
		if s.Binding() {
			s.Bind(newRunner(s, p, offsets, floats).run)
		}
		return nil
	}}
}

// layOut places the scratch matrices, in floats for each row, and returns their total. Those that Steps makes take the
// place of one that is no longer needed.
func (p *Program) layOut() (offsets []int, floats int) {
	const line = dense.Alignment / 4
	offsets, lastRead := make([]int, len(p.Matrices)), make([]int, len(p.Matrices))
	for i, step := range p.Steps {
		for _, m := range step.In {
			lastRead[m] = i
		}
	}
	free := map[int][]int{} // By columns.
	place := func(m int) {
		columns := p.Matrices[m].Columns
		if spare := free[columns]; len(spare) > 0 {
			offsets[m], free[columns] = spare[len(spare)-1], spare[:len(spare)-1]
		} else if p.Matrices[m].Home == Scratch {
			offsets[m], floats = floats, floats+(columns+line-1)/line*line
		}
	}
	for _, step := range p.Start {
		place(step.Out)
	}
	for _, step := range p.Between {
		lastRead[step.In[0]], lastRead[step.Out] = -1, -1
	}
	for i, step := range p.Steps {
		if p.Matrices[step.Out].Home == Scratch {
			place(step.Out)
		}
		for _, m := range step.In {
			if matrix := &p.Matrices[m]; matrix.Home == Scratch && lastRead[m] == i {
				free[matrix.Columns], lastRead[m] = append(free[matrix.Columns], offsets[m]), -1
			}
		}
	}
	return offsets, floats
}
