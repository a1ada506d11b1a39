package compile

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/elementwise"
	"github.com/tenon-ml/tenon/internal/kernels/rowwise"
	"github.com/tenon-ml/tenon/internal/simd"
)

const (
	// mostRowWeights is how many weights stay in a core's second-level cache while blocks of rows go by.
	mostRowWeights = 160 << 10
	// mostRowColumns keeps a block's matrices there too.
	mostRowColumns = 2048
)

// fuseRows makes one node of consecutive small dense layers and the elementwise ops between them.
func fuseRows(r *rewriter, block []*ir.Node) []*ir.Node {
	rewritten := make([]*ir.Node, 0, len(block))
	for len(block) > 0 {
		run := r.denseRun(block)
		if run == nil {
			rewritten, block = append(rewritten, block[0]), block[1:]
			continue
		}
		p := r.newRowProgram(rowsOf(run[0].Out[0]), 1)
		for _, n := range run {
			p.add(n)
		}
		rewritten, block, r.changed = append(rewritten, p.node(run[0], "DenseLayers", run)), block[len(run):], true
	}
	return rewritten
}

// denseRun returns the nodes that a block begins with, from one product to another, that a row program can do.
func (r *rewriter) denseRun(block []*ir.Node) []*ir.Node {
	if r.denseOf(block[0]) == nil {
		return nil
	}
	rows, weights, last := rowsOf(block[0].Out[0]), 0, 0
	for i, n := range block {
		if n.Guard != block[0].Guard || !r.treatsRowsAlone(n, rows) {
			break
		}
		if r.denseOf(n) != nil {
			if weights += n.In[1].Shape.Len(); weights > simd.FitCache(mostRowWeights) {
				break
			}
			last = i
		}
	}
	if last == 0 {
		return nil
	}
	return block[:last+1]
}

// rowsOf returns how many runs along its last axis v has, or 0 unless it is a float32 tensor that suits a row program.
func rowsOf(v *ir.Value) int {
	if v.DType != dense.Float32 || v.Shape.Rank() < 1 || v.Shape.Len() <= 0 || channelsOf(v) > mostRowColumns {
		return 0
	}
	return v.Shape.Len() / channelsOf(v)
}

// denseOf describes n if it multiplies rows by a constant matrix, and otherwise returns nil.
func (r *rewriter) denseOf(n *ir.Node) *rowwise.Product {
	if !isFloat32(n) {
		return nil
	}
	var flips [2]string
	switch strings.TrimPrefix(n.Op, "Fused") {
	case "MatMul":
		flips = [2]string{"transpose_a", "transpose_b"}
	case "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3":
		flips = [2]string{"adj_x", "adj_y"}
	default:
		return nil
	}
	f, fused := r.fusions[n]
	if !fused {
		f.op = n.Kernel.Node
	}
	x, w := n.In[0], n.In[1]
	if w.Const == nil || w.DType != dense.Float32 || w.Shape.Rank() != 2 || f.op.Bool(flips[0]) ||
		rowsOf(x) == 0 || rowsOf(n.Out[0]) == 0 {
		return nil
	}
	return &rowwise.Product{
		Epilogue: f.epilogue, Transposed: f.op.Bool(flips[1]), Pairs: r.options.on("pairing"), Skips: r.options.on("zeros"),
	}
}

// treatsRowsAlone reports whether a row program over so many rows can do n.
func (r *rewriter) treatsRowsAlone(n *ir.Node, rows int) bool {
	if !isFloat32(n) || rows == 0 || slices.ContainsFunc(n.Out, func(v *ir.Value) bool { return rowsOf(v) != rows }) {
		return false
	}
	if _, ok := r.link(n); ok || r.denseOf(n) != nil {
		return true
	}
	whole := partitioned(n)
	return whole != nil && rowsOf(whole) == rows
}

// partitioned returns the operand of a view or a split, or nil. If the rows stay the same, the results are its columns
// in order, since only a split of the last axis keeps them.
func partitioned(n *ir.Node) *ir.Value {
	switch {
	case n.Op == "Split" && n.In[0].Const != nil:
		return n.In[1]
	case n.Op == "SplitV" && n.In[1].Const != nil && n.In[2].Const != nil, isView(n):
		return n.In[0]
	}
	return nil
}

// rowProgram translates nodes into a program.
type rowProgram struct {
	rowwise.Program
	*rewriter
	matrices map[*ir.Value]int
	inputs   []*ir.Value
	results  []*ir.Value
	products []*ir.Node
}

func (r *rewriter) newRowProgram(rows, passes int) *rowProgram {
	return &rowProgram{Program: rowwise.Program{Rows: rows, Passes: passes}, rewriter: r, matrices: map[*ir.Value]int{}}
}

func (p *rowProgram) newMatrix(m rowwise.Matrix) int {
	p.Matrices = append(p.Matrices, m)
	return len(p.Matrices) - 1
}

// input returns a matrix that lies in v, which the program doesn't compute.
func (p *rowProgram) input(v *ir.Value, m rowwise.Matrix) int {
	m.Home, m.Index, p.inputs = rowwise.Input, len(p.inputs), append(p.inputs, v)
	return p.newMatrix(m)
}

// output returns a matrix that lies in the result v.
func (p *rowProgram) output(v *ir.Value, m rowwise.Matrix) rowwise.Matrix {
	m.Home, m.Index = rowwise.Output, len(p.results)
	p.results, p.Outputs = append(p.results, v), append(p.Outputs, v.Shape)
	return m
}

// read returns the matrix of an operand, which if shared is the same for all rows.
func (p *rowProgram) read(v *ir.Value, shared bool) int {
	if m, ok := p.matrices[v]; ok {
		return m
	}
	return p.input(v, rowwise.Matrix{Columns: v.Shape.Len() / p.Rows, Shared: shared})
}

// write adds the step that computes v.
func (p *rowProgram) write(v *ir.Value, step rowwise.Step) {
	step.Out = p.newMatrix(rowwise.Matrix{Columns: channelsOf(v)})
	p.matrices[v], p.Steps = step.Out, append(p.Steps, step)
}

// add takes in a node that treatsRowsAlone.
func (p *rowProgram) add(n *ir.Node) {
	out := n.Out[0]
	if product := p.denseOf(n); product != nil {
		step := rowwise.Step{Product: product, In: []int{p.read(n.In[0], false)}}
		_, _, residual := product.Operands(2)
		for i := 2; i < len(n.In); i++ {
			step.In = append(step.In, p.read(n.In[i], i != residual))
		}
		product.Weights, p.inputs, p.products = len(p.inputs), append(p.inputs, n.In[1]), append(p.products, n)
		p.write(out, step)
		return
	}
	switch link, ok := p.link(n); {
	case ok && link.Unary != nil:
		p.write(out, rowwise.Step{Unary: link.Unary, In: []int{p.read(n.In[0], false)}})
	case ok:
		binary, shared := elementwise.OnRows(link.Binary, out.Shape, n.In[0].Shape, n.In[1].Shape)
		p.write(out, rowwise.Step{Binary: binary, In: []int{p.read(n.In[0], shared[0]), p.read(n.In[1], shared[1])}})
	case len(n.Out) == 1:
		p.matrices[out] = p.read(partitioned(n), false)
	default:
		whole, first := p.read(partitioned(n), false), 0
		for _, part := range n.Out {
			p.write(part, rowwise.Step{In: []int{whole}, First: first})
			first += channelsOf(part)
		}
	}
}

// node completes the program of some nodes with the results that others read, and returns a node like place for it.
func (p *rowProgram) node(place *ir.Node, op string, members []*ir.Node) *ir.Node {
	reads := readsOf(members)
	for _, n := range members {
		for _, v := range n.Out {
			m, ok := p.matrices[v]
			if !ok || p.uses[v.ID] == reads[v] {
				continue
			}
			if result := p.output(v, rowwise.Matrix{Columns: channelsOf(v)}); p.Matrices[m].Home == rowwise.Scratch {
				p.Matrices[m] = result
			} else {
				p.Steps = append(p.Steps, rowwise.Step{In: []int{m}, Out: p.newMatrix(result)})
			}
		}
	}
	program := p.Program // The plan keeps it, and should not keep the rewriter.
	n := makeNode(place, op, rowwise.Kernel(&program), p.results[0], p.inputs...)
	n.Fuses = []*ir.Node{{Kind: ir.Loop, Passes: p.Passes, Fuses: p.products}}
	addOutputs(n, p.results[1:]...)
	return n
}

// readsOf counts how often some nodes themselves refer to each value.
func readsOf(nodes []*ir.Node) map[*ir.Value]int {
	reads := map[*ir.Value]int{}
	for _, n := range nodes {
		n.Uses(func(use **ir.Value) { reads[*use]++ })
	}
	return reads
}
