package matmul

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/epilogue"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

// contraction is what a node fixes of a sum of products, before shapes are known.
type contraction struct {
	dtype    dense.DType
	operands int
	convert  [2]func(dst, src *dense.Tensor) // Nil if the operand's elements serve as they are.
	loops    loops
	epilogue epilogue.Spec
	pairs    bool // Constant weights may use a gemm.Pairing.
	skips    bool // Products with them may pass over zeros.
}

// finish completes a shape rule, given a label for each axis of the operands and of the result.
func (k contraction) finish(s *ops.Shapes, labels [3][]int, out dense.Shape) error {
	s.Set(0, out)
	period, err := k.epilogue.Check(s, out, len(out))
	if err != nil || !s.Binding() || out.Len() == 0 {
		return err
	}
	if err := s.Afford(k.dtype, out); err != nil {
		return err
	}
	shapes := [3]dense.Shape{result: out}
	for i := range k.operands {
		shapes[i] = s.In(i)
	}
	if shapes[left].Len() == 0 || shapes[right].Len() == 0 {
		k.bindSimple(s, period, func(c *ops.Call) { c.Out[0].Zero() })
	} else if axes := axesOf(labels, shapes); k.operands == 1 {
		slices.SortStableFunc(axes, func(a, b axis) int { return b.stride[left] - a.stride[left] })
		axes = merged(axes)
		k.bindSimple(s, period, func(c *ops.Call) { k.loops.rearrange(c.Out[0], c.In[0], axes) })
	} else {
		k.bind(s, axes, out.Len(), period)
	}
	return nil
}

func (k contraction) bindSimple(s *ops.Shapes, period int, compute func(c *ops.Call)) {
	loader := k.epilogue.Loader(period)
	s.Bind(func(c *ops.Call) error {
		compute(c)
		loader.Apply(c)
		return nil
	})
}

// runner computes a contraction of two operands of known shapes.
type runner struct {
	contraction
	arrangement
	problem gemm.Problem
	sparse  bool // The products leave a part of the result untouched.

	plan   *gemm.Plan // Nil if loop does the work.
	packed []float32
	loader *epilogue.Loader
	fused  bool // The plan applies the epilogue.

	converted [2]rearrangement
	tensors   [3]*dense.Tensor // Those of the products in progress.
	loop      ops.Runner
}

func (k contraction) bind(s *ops.Shapes, axes []axis, length, period int) {
	r := &runner{contraction: k, arrangement: arrange(axes)}
	r.problem = gemm.Problem{
		ISA: simd.Active(), Rows: r.rows.size, Depth: r.depth.size, Columns: r.columns.size,
		ARow: r.rows.stride[left], ADepth: r.depth.stride[left], CRow: r.rows.stride[result],
		BDepth: r.depth.stride[right], BColumn: r.columns.stride[right],
	}
	p, items := &r.problem, 1
	for _, a := range r.batch {
		p.Batch = append(p.Batch, gemm.Axis{Size: a.size, A: a.stride[left], B: a.stride[right], C: a.stride[result]})
		items *= a.size
	}
	r.sparse = items*p.Rows*p.Columns < length
	if k.dtype == dense.Float32 && p.Rows*p.Columns > 1 {
		r.pack(s)
		r.plan = gemm.NewPlan(*p)
		r.fused = period <= p.Columns && r.copies[result] == nil && !r.sparse
	} else if k.dtype == dense.Float64 && p.Rows*p.Columns > 1 {
		plan := gemm.NewDoublePlan(*p)
		r.loop = func(c *ops.Call) error {
			doubles := func(i int) []float64 { return dense.Data[float64](r.tensors[i]) }
			plan.Run(c.Team, doubles(result), doubles(left), doubles(right))
			return nil
		}
	} else {
		r.loop = ops.Parallel(items*p.Rows, 4*p.Depth*p.Columns, func(_ *ops.Call, lo, hi int) {
			k.loops.multiply(&r.tensors, p, lo, hi)
		})
	}
	if r.fused {
		period = p.Columns
	}
	r.loader = k.epilogue.Loader(period)
	s.Bind(r.run)
}

// pack takes the right operand in panels if it is a constant that consists of whole matrices.
func (r *runner) pack(s *ops.Shapes) {
	p, input := &r.problem, right
	if r.swapped {
		input = left
	}
	size := p.Depth * p.Columns
	if r.copies[input] != nil || r.convert[input] != nil || s.In(input).Len()%size != 0 ||
		slices.ContainsFunc(p.Batch, func(a gemm.Axis) bool { return a.B%size != 0 }) {
		return
	}
	for _, layout := range [...]gemm.Layout{
		gemm.RowMajor(p.ISA, p.Depth, p.Columns), gemm.Transposed(p.ISA, p.Depth, p.Columns),
	} {
		if (p.Depth == 1 || p.BDepth == layout.DepthStride) && (p.Columns == 1 || p.BColumn == layout.ColumnStride) {
			if constant := s.Constant(input); constant != nil {
				r.packed, p.Packed = constant.Packed(layout), true
				if r.skips {
					p.Finite = Finite(constant, r.packed)
				}
				if r.pairs && len(p.Batch) == 0 && p.ADepth == 1 {
					p.Pairing = Pairing(constant, layout, r.packed, p.Rows)
				}
			}
			return
		}
	}
}

// temporary returns the tensor of a copy.
func (r *rearrangement) temporary(dtype dense.DType) *dense.Tensor {
	if r.tensor.DType() != dtype {
		r.tensor.Describe(dtype, dense.Shape{r.length})
		r.tensor.Lodge(&r.home)
	}
	return &r.tensor
}

func (r *runner) operand(c *ops.Call, i int) *dense.Tensor {
	t := c.In[i]
	if r.convert[i] != nil {
		r.converted[i].length = t.Len()
		t = r.converted[i].temporary(r.dtype)
		r.convert[i](t, c.In[i])
	}
	if move := r.copies[i]; move != nil {
		r.loops.rearrange(move.temporary(r.dtype), t, move.axes)
		return &move.tensor
	}
	return t
}

func (r *runner) run(c *ops.Call) error {
	a, b, out := r.operand(c, left), r.operand(c, right), c.Out[0]
	if r.swapped {
		a, b = b, a
	}
	move := r.copies[result]
	if move != nil {
		out = move.temporary(r.dtype)
	} else if r.sparse {
		out.Zero()
	}
	if r.plan == nil {
		r.tensors = [3]*dense.Tensor{a, b, out}
		if err := r.loop(c); err != nil {
			return err
		}
	} else {
		var e gemm.Epilogue
		if r.fused {
			e = r.loader.Load(c)
		}
		weights := r.packed
		if weights == nil {
			weights = dense.Data[float32](b)
		}
		r.plan.Run(c.Team, dense.Data[float32](out), dense.Data[float32](a), weights, &e)
	}
	if move != nil {
		r.loops.rearrange(c.Out[0], out, move.axes)
	}
	if !r.fused {
		r.loader.Apply(c)
	}
	return nil
}
