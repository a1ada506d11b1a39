package metrics

import "sync/atomic"

// IntGauge is a number that goes up and down.
type IntGauge struct{ value atomic.Int64 }

// NewIntGauge registers a metric of integers.
func NewIntGauge(name, help string, labels ...string) *Metric[IntGauge] {
	return register(Family{Name: name, Help: help, Kind: IntGaugeKind, Labels: labels},
		func(g *IntGauge) any { return g.Value() }, nil)
}

// Set replaces the value.
func (g *IntGauge) Set(value int64) { g.value.Store(value) }

// Add changes the value by a step, which may be negative.
func (g *IntGauge) Add(step int64) { g.value.Add(step) }

// Value returns the present value.
func (g *IntGauge) Value() int64 { return g.value.Load() }

// BoolGauge is a flag.
type BoolGauge struct{ value atomic.Bool }

// NewBoolGauge registers a metric of flags.
func NewBoolGauge(name, help string, labels ...string) *Metric[BoolGauge] {
	return register(Family{Name: name, Help: help, Kind: BoolGaugeKind, Labels: labels},
		func(g *BoolGauge) any { return g.Value() }, nil)
}

// Set replaces the value.
func (g *BoolGauge) Set(value bool) { g.value.Store(value) }

// Value returns the present value.
func (g *BoolGauge) Value() bool { return g.value.Load() }

// StringGauge is a text.
type StringGauge struct{ value atomic.Value }

// NewStringGauge registers a metric of texts.
func NewStringGauge(name, help string, labels ...string) *Metric[StringGauge] {
	return register(Family{Name: name, Help: help, Kind: StringGaugeKind, Labels: labels},
		func(g *StringGauge) any { return g.Value() }, nil)
}

// Set replaces the value.
func (g *StringGauge) Set(value string) { g.value.Store(value) }

// Value returns the present value.
func (g *StringGauge) Value() string {
	value, _ := g.value.Load().(string)
	return value
}
