package reduce

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

const (
	blockWidth = 256     // The most columns that one task folds.
	partSize   = 1 << 14 // The least elements worth a partial result.
	fewTasks   = 8       // With fewer tasks than this, long folds are cut into parts for other threads.
	longColumn = 1 << 12 // A longer column is always cut, since its rounding error grows with its length.
)

// pass folds [outer, n, inner] into [outer, parts, inner]. Shapes alone decide the parts, so the order of a sum
// doesn't depend on the number of threads.
type pass struct {
	outer, n, inner, parts int
	fold                   fold
	dst, src               *dense.Tensor
	body                   func(c *ops.Call, lo, hi int)
}

func (p *pass) blocks() int { return (p.inner + blockWidth - 1) / blockWidth }

func (p *pass) run(c *ops.Call, dst, src *dense.Tensor) {
	p.dst, p.src = dst, src
	c.For(p.outer*p.parts*p.blocks(), p.n/p.parts*min(p.inner, blockWidth), p.body)
}

func (p *pass) tasks(_ *ops.Call, lo, hi int) {
	if p.inner == 1 && p.parts == 1 {
		p.fold(p.dst, p.src, span{to: lo, width: hi - lo, from: lo * p.n, n: p.n, stride: 1})
		return
	}
	for blocks := p.blocks(); lo < hi; {
		row, block := lo/blocks, lo%blocks
		taken := min(blocks-block, hi-lo)
		part, column := row%p.parts, block*blockWidth
		first, end := part*p.n/p.parts, (part+1)*p.n/p.parts
		p.fold(p.dst, p.src, span{
			to: row*p.inner + column, width: min(taken*blockWidth, p.inner-column),
			from: (row/p.parts*p.n+first)*p.inner + column, n: end - first, stride: p.inner,
		})
		lo += taken
	}
}

// planPasses returns at least one pass. Each run of reduced axes is folded at once, the innermost first.
func planPasses(in dense.Shape, reduced []bool) []pass {
	var passes []pass
	inner := 1
	for axis := len(in) - 1; axis >= 0; {
		n := 1
		for ; axis >= 0 && (reduced[axis] || in[axis] == 1); axis-- {
			n *= in[axis]
		}
		if n != 1 {
			passes = appendPass(passes, pass{outer: in[:axis+1].Len(), n: n, inner: inner, parts: 1})
		}
		for ; axis >= 0 && !reduced[axis]; axis-- {
			inner *= in[axis]
		}
	}
	if passes == nil {
		return []pass{{outer: 1, n: 1, inner: inner, parts: 1}}
	}
	return passes
}

func appendPass(passes []pass, p pass) []pass {
	if p.outer*p.blocks() < fewTasks {
		p.parts = min(p.n*min(p.inner, blockWidth)/partSize, 64)
	}
	if p.inner > 1 {
		p.parts = max(p.parts, (p.n+longColumn-1)/longColumn)
	}
	if p.parts < 2 {
		p.parts = 1
		return append(passes, p)
	}
	return append(passes, p, pass{outer: p.outer, n: p.parts, inner: p.inner, parts: 1})
}

// program is a reduction planned for one shape.
type program struct {
	reducer
	count    int
	prepared *dense.Tensor
	passes   []pass
	results  []*dense.Tensor // Of each pass; nil where that is the output.
}

func (r reducer) plan(dtype dense.DType, in dense.Shape, reduced []bool) (ops.Runner, error) {
	p := &program{reducer: r}
	if outputs := reducedShape(in, reduced, false).Len(); in.Len() == 0 {
		p.passes = []pass{{outer: outputs, inner: 1, parts: 1}}
	} else {
		p.count, p.passes = in.Len()/outputs, planPasses(in, reduced)
	}
	var err error
	terms := dtype
	if r.prepare != nil {
		terms = r.terms
		if p.prepared, err = dense.New(terms, in); err != nil {
			return nil, err
		}
	}
	p.results = make([]*dense.Tensor, len(p.passes))
	for i := range p.passes {
		step := &p.passes[i]
		step.fold, step.body = r.fold, step.tasks
		if i < len(p.passes)-1 || terms != dtype {
			if p.results[i], err = dense.New(terms, dense.Shape{step.outer, step.parts, step.inner}); err != nil {
				return nil, err
			}
		}
	}
	return p.run, nil
}

func (p *program) run(c *ops.Call) error {
	src := c.In[0]
	if p.prepare != nil {
		p.prepare(p.prepared, src)
		src = p.prepared
	}
	for i, dst := range p.results {
		if dst == nil {
			dst = c.Out[0]
		}
		p.passes[i].run(c, dst, src)
		src = dst
	}
	if p.finish != nil {
		p.finish(c.Out[0], src, p.count)
	}
	return nil
}
