// Package metrics has counters, gauges and samplers that are registered by name for the whole program. Tenon's own
// are among them, and docs/monitoring.md lists those.
//
//	requests := metrics.NewCounter("/shop/requests", "Requests that were answered.", "route")
//	requests.Cell("checkout").Add(1)
//
// [Collect] gives all of them to an exporter. Everything here is safe for concurrent use.
package metrics

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Metric is a set of cells of one kind, with one for each tuple of label values.
type Metric[Cell any] struct {
	about Family // Without points.
	// prepare, if not nil, readies a new cell.
	prepare func(*Cell)
	value   func(*Cell) any

	mu    sync.RWMutex
	cells map[string]*labelled[Cell]
}

type labelled[Cell any] struct {
	cell   Cell
	values []string
}

// Kind tells what the cells of a metric are.
type Kind int

// The kinds of metric, with the type of their [Point.Value].
const (
	CounterKind     Kind = iota // int64
	IntGaugeKind                // int64
	BoolGaugeKind               // bool
	StringGaugeKind             // string
	SamplerKind                 // Histogram
)

// Family is the state of a metric at one time.
type Family struct {
	Name, Help string
	Kind       Kind
	Labels     []string
	// Points has one for each cell that has been asked for, sorted by label values.
	Points []Point
}

// Point is the state of a cell at one time.
type Point struct {
	// Labels has a value for each of the family's labels.
	Labels []string
	Value  any
}

type collector interface{ collect() Family }

var registry sync.Map // From a name to its collector.

func register[Cell any](about Family, value func(*Cell) any, prepare func(*Cell)) *Metric[Cell] {
	about.Labels = slices.Clone(about.Labels)
	m := &Metric[Cell]{about: about, prepare: prepare, value: value, cells: map[string]*labelled[Cell]{}}
	registry.Store(about.Name, m)
	return m
}

// appendKey appends a text that differs for any two tuples of count values.
func appendKey(key []byte, values []string, count int) []byte {
	for i := range count {
		value := ""
		if i < len(values) {
			value = values[i]
		}
		key = append(binary.AppendUvarint(key, uint64(len(value))), value...)
	}
	return key
}

// Cell returns the cell for a value of each label, which starts at zero. A value that is left out is empty, and one
// too many is ignored. Cells last as long as their metric, so a hot path can keep one, and a label must not take
// values without end.
func (m *Metric[Cell]) Cell(values ...string) *Cell {
	key := appendKey(make([]byte, 0, 128), values, len(m.about.Labels))
	m.mu.RLock()
	found := m.cells[string(key)]
	m.mu.RUnlock()
	if found != nil {
		return &found.cell
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if found = m.cells[string(key)]; found == nil {
		found = &labelled[Cell]{values: make([]string, len(m.about.Labels))}
		if copy(found.values, values); m.prepare != nil {
			m.prepare(&found.cell)
		}
		m.cells[string(key)] = found
	}
	return &found.cell
}

// Delete frees the metric's name, unless a later metric has taken that. Its cells go on working, unseen.
func (m *Metric[Cell]) Delete() { registry.CompareAndDelete(m.about.Name, m) }

func (m *Metric[Cell]) collect() Family {
	m.mu.RLock()
	cells := slices.Collect(maps.Values(m.cells))
	m.mu.RUnlock()
	family := m.about
	family.Labels = slices.Clone(family.Labels)
	for _, c := range cells {
		family.Points = append(family.Points, Point{slices.Clone(c.values), m.value(&c.cell)})
	}
	slices.SortFunc(family.Points, func(a, b Point) int { return slices.Compare(a.Labels, b.Labels) })
	return family
}

// Collect returns the state of every metric, sorted by name. The result is the caller's own.
func Collect() []Family {
	var families []Family
	for _, m := range registry.Range {
		families = append(families, m.(collector).collect())
	}
	slices.SortFunc(families, func(a, b Family) int { return strings.Compare(a.Name, b.Name) })
	return families
}
