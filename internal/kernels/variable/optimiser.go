package variable

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
)

// blockLen is how many elements of each slot are updated together, so that all of them stay in the first cache.
const blockLen = 512

// mostSlots is the most variables that a method updates.
const mostSlots = 4

func registerOptimisers(r *ops.Registry) {
	for name, m := range methods() {
		for _, form := range [...]string{"ResourceApply", "ResourceSparseApply", "Apply", "SparseApply"} {
			if _, ok := catalog.Lookup(form + name); ok {
				r.Add(form+name, func(n *ops.Node) ops.Kernel { return optimiser(n, m) })
			}
		}
	}
}

// settings are a method and the values of its scalar operands and flags.
type settings struct {
	method method

	rate, epsilon, momentum, rho         float64
	beta1, beta2, beta1Power, beta2Power float64
	l1, l2, shrinkage, ratePower         float64

	nesterov, frozenSlots, linearByRate bool
}

// field returns the setting that an input of this name gives, or nil.
func (s *settings) field(name string) *float64 {
	return map[string]*float64{
		"lr": &s.rate, "alpha": &s.rate, "epsilon": &s.epsilon, "momentum": &s.momentum, "rho": &s.rho,
		"beta1": &s.beta1, "beta2": &s.beta2, "beta1_power": &s.beta1Power, "beta2_power": &s.beta2Power,
		"l1": &s.l1, "l2": &s.l2, "l2_shrinkage": &s.shrinkage, "lr_power": &s.ratePower,
	}[name]
}

func (s *settings) check() error {
	if s.method != ftrl && s.method != proximalAdagrad {
		return nil
	}
	if !(s.rate > 0 || s.linearByRate && s.rate == 0) || !(min(s.l1, s.l2, s.shrinkage, -s.ratePower) >= 0) {
		return ops.Invalidf("lr must be positive, lr_power must not be, and no penalty may be negative; "+
			"lr is %v, lr_power %v, l1 %v, l2 %v and l2_shrinkage %v", s.rate, s.ratePower, s.l1, s.l2, s.shrinkage)
	}
	return nil
}

// descent is one binding of an optimiser op. The variables are its first inputs.
type descent struct {
	settings
	dtype             dense.DType
	scalars           []*float64 // For each input, the setting that it gives, or nil.
	gradient, indices int        // Positions among the inputs. The second is 0 if the update is dense.

	variables []*resource.Variable
	slots     []*dense.Tensor
	spaces    []workspace // For each member of the team.
	body      func(c *ops.Call, lo, hi int)
}

func optimiser(n *ops.Node, m method) ops.Kernel {
	dtype := n.Type("T")
	if !dtype.IsFloat() {
		n.Unsupported(dtype)
	}
	flag := func(name string) bool { return n.Has(name) && n.Bool(name) }
	fixed := settings{
		method: m, nesterov: flag("use_nesterov"), linearByRate: flag("multiply_linear_by_lr"),
		frozenSlots: n.Has("update_slots") && !flag("update_slots"),
	}
	return ops.Kernel{State: ops.Effect, AnyRank: true, Shape: func(s *ops.Shapes) error {
		if !s.Binding() {
			return ops.Scalars(s)
		}
		d := &descent{settings: fixed, dtype: dtype, scalars: make([]*float64, s.NumIn())}
		for i := range d.scalars {
			switch d.scalars[i] = d.field(s.Name(i)); {
			case d.scalars[i] != nil:
				if _, err := s.Dims(i, 0); err != nil {
					return err
				}
			case n.In[i] == dense.Resource:
				d.variables, d.slots = append(d.variables, nil), append(d.slots, nil)
			case s.Name(i) == "indices":
				d.indices = i
			default:
				d.gradient = i
			}
		}
		d.body = func(c *ops.Call, lo, hi int) { d.spaces[c.Member].update(d, c.In[d.gradient], lo, lo, hi-lo) }
		s.Bind(writer(dtype, d.run))
		return ops.Scalars(s)
	}}
}

func (d *descent) run(c *ops.Call, _ *resource.Variable) (err error) {
	for i, setting := range d.scalars {
		if setting != nil {
			*setting = c.In[i].Float(0)
		}
	}
	if err := d.check(); err != nil {
		return err
	}
	for i := range d.variables {
		if d.variables[i], err = typedOperand(c, i, d.dtype); err != nil {
			return err
		}
	}
	if missing := c.Team.Size() - len(d.spaces); missing > 0 {
		d.spaces = append(d.spaces, make([]workspace, missing)...)
	}
	return resource.UpdateAll(d.variables, d.slots, func() error {
		shape := d.slots[0].Shape()
		if i := slices.IndexFunc(d.slots, func(t *dense.Tensor) bool { return !t.Shape().Equal(shape) }); i >= 0 {
			return ops.Invalidf("the variable has the shape %v, and slot %d has %v", shape, i, d.slots[i].Shape())
		}
		if d.indices != 0 {
			return d.updateRows(c.In[d.gradient], c.In[d.indices])
		}
		if given := c.In[d.gradient].Shape(); !given.Equal(shape) {
			return ops.Invalidf("the variable has the shape %v, and the gradient has %v", shape, given)
		}
		c.For(shape.Len(), 2*len(d.slots), d.body)
		return nil
	})
}

// updateRows goes in order, since an index may be repeated.
func (d *descent) updateRows(gradient, indices *dense.Tensor) error {
	shape, given := d.slots[0].Shape(), gradient.Shape()
	if len(shape) == 0 || len(given) == 0 || !indices.Shape().Equal(given[:1]) || !shape[1:].Equal(given[1:]) {
		return ops.Invalidf("the gradient must have a row of the variable for each index, but the variable has "+
			"the shape %v, indices %v and the gradient %v", shape, indices.Shape(), given)
	}
	for i := range indices.Len() {
		if row := indices.Int(i); row < 0 || row >= shape[0] {
			return ops.Invalidf("indices[%d] = %d is not in [0, %d)", i, row, shape[0])
		}
	}
	width := shape[1:].Len()
	for i := range indices.Len() {
		d.spaces[0].update(d, gradient, indices.Int(i)*width, i*width, width)
	}
	return nil
}

// workspace is one thread's memory for temporaries, and for half types widened to float32.
type workspace struct {
	singles []float32
	doubles []float64
}

// update applies n elements of the gradient, which begin at from, to the slots' elements that begin at to.
func (w *workspace) update(d *descent, gradient *dense.Tensor, to, from, n int) {
	for done := 0; done < n; done += blockLen {
		switch count := min(blockLen, n-done); d.dtype {
		case dense.Float32:
			blockOf(d, &w.singles, gradient, to+done, from+done, count).update(&d.settings)
		case dense.Float64:
			blockOf(d, &w.doubles, gradient, to+done, from+done, count).update(&d.settings)
		default:
			w.updateHalves(d, gradient, to+done, from+done, count)
		}
	}
}

func blockOf[T dense.Float](d *descent, room *[]T, gradient *dense.Tensor, to, from, n int) block[T] {
	if *room == nil {
		*room = make([]T, 2*blockLen)
	}
	b := block[T]{gradient: dense.Data[T](gradient)[from:][:n], t: (*room)[:n], u: (*room)[blockLen:][:n]}
	for i, slot := range d.slots {
		b.slots[i] = dense.Data[T](slot)[to:][:n]
	}
	return b
}

func (w *workspace) updateHalves(d *descent, gradient *dense.Tensor, to, from, n int) {
	if w.singles == nil {
		w.singles = make([]float32, (3+mostSlots)*blockLen)
	}
	part, shape := func(i int) []float32 { return w.singles[i*blockLen:][:n] }, dense.Shape{n}
	b := block[float32]{gradient: part(0), t: part(1), u: part(2)}
	section := gradient.Section(from, shape)
	ops.Widen(b.gradient, &section)
	for i, slot := range d.slots {
		b.slots[i], section = part(3+i), slot.Section(to, shape)
		ops.Widen(b.slots[i], &section)
	}
	b.update(&d.settings)
	for i, slot := range d.slots {
		section = slot.Section(to, shape)
		ops.Narrow(&section, b.slots[i])
	}
}
