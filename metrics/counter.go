package metrics

import "sync/atomic"

// Counter is a number that only grows.
type Counter struct{ count atomic.Int64 }

// NewCounter registers a metric of counters. As with every kind, it takes the name over from any metric that has it.
func NewCounter(name, help string, labels ...string) *Metric[Counter] {
	return register(Family{Name: name, Help: help, Kind: CounterKind, Labels: labels},
		func(c *Counter) any { return c.Value() }, nil)
}

// Add adds a step. It ignores a negative one.
func (c *Counter) Add(step int64) { c.count.Add(max(step, 0)) }

// Value returns the sum of the steps.
func (c *Counter) Value() int64 { return c.count.Load() }

// Reader tells how much the cells of a counter have grown. It finds the counter by name, so that may be registered
// later, or by other code.
type Reader struct {
	name  string
	start map[*Counter]int64
}

func counterNamed(name string) *Metric[Counter] {
	found, _ := registry.Load(name)
	m, _ := found.(*Metric[Counter])
	return m
}

// NewReader returns a reader that counts from now.
func NewReader(name string) *Reader {
	r := &Reader{name: name, start: map[*Counter]int64{}}
	if m := counterNamed(name); m != nil {
		m.mu.RLock()
		defer m.mu.RUnlock()
		for _, c := range m.cells {
			r.start[&c.cell] = c.cell.Value()
		}
	}
	return r
}

// Read returns the growth of the cell for a value of each label. That is 0 if there is no such counter or cell.
func (r *Reader) Read(values ...string) int64 {
	m := counterNamed(r.name)
	if m == nil || len(values) != len(m.about.Labels) {
		return 0
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if c := m.cells[string(appendKey(nil, values, len(values)))]; c != nil {
		return c.cell.Value() - r.start[&c.cell]
	}
	return 0
}
