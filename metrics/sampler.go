package metrics

import (
	"math"
	"slices"
	"sync"
)

// Histogram describes the values that a [Sampler] has been given.
type Histogram struct {
	Count           int64
	Sum, SumSquares float64
	// Min and Max are 0 if there are no values.
	Min, Max float64
	// Bounds are the upper ends of the buckets, in rising order. A value on a bound is in the bucket above it.
	Bounds []float64
	// Buckets has the number of values in each, and in one more for those from the last bound up.
	Buckets []int64
}

// Sampler sorts values into buckets.
type Sampler struct {
	mu    sync.Mutex
	state Histogram
}

// NewSampler registers a metric of histograms whose buckets end at the bounds. It sorts those, and drops any that is
// repeated or not finite.
func NewSampler(name, help string, bounds []float64, labels ...string) *Metric[Sampler] {
	bounds = slices.DeleteFunc(slices.Clone(bounds), func(b float64) bool { return math.IsNaN(b) || math.IsInf(b, 0) })
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	return register(Family{Name: name, Help: help, Kind: SamplerKind, Labels: labels},
		func(s *Sampler) any { return s.Value() },
		func(s *Sampler) { s.state.Bounds = bounds })
}

// Exponential returns count bounds: scale, scale × growth, scale × growth², and so on.
func Exponential(scale, growth float64, count int) []float64 {
	bounds := make([]float64, max(count, 0))
	for i := range bounds {
		bounds[i], scale = scale, scale*growth
	}
	return bounds
}

// Add counts a value. It ignores NaN.
func (s *Sampler) Add(value float64) {
	if math.IsNaN(value) {
		return
	}
	h := &s.state
	bucket, onBound := slices.BinarySearch(h.Bounds, value)
	if onBound {
		bucket++
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.Count == 0 {
		h.Min, h.Max, h.Buckets = value, value, make([]int64, len(h.Bounds)+1)
	}
	h.Min, h.Max = min(h.Min, value), max(h.Max, value)
	h.Count, h.Sum, h.SumSquares = h.Count+1, h.Sum+value, h.SumSquares+value*value
	h.Buckets[bucket]++
}

// Value returns a copy of the present state.
func (s *Sampler) Value() Histogram {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.state
	h.Bounds, h.Buckets = slices.Clone(h.Bounds), make([]int64, len(h.Bounds)+1)
	copy(h.Buckets, s.state.Buckets)
	return h
}
