package plan

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
)

// maxPlans is how many sets of input shapes a function keeps plans for.
const maxPlans = 64

// digestOf returns a number that almost always differs for inputs of other shapes.
func digestOf(inputs []*dense.Tensor) uint64 {
	const prime = 0x9e3779b97f4a7c15
	var digest uint64
	for _, t := range inputs {
		for _, size := range t.Shape() {
			digest = (digest + uint64(size) + 1) * prime
		}
		digest *= prime
	}
	return digest
}

// recent is a cache of plans or frames. Their digests lie together, so that a search touches little memory.
type recent[T any] struct {
	digests []uint64
	used    []uint64 // When each was last found.
	items   []T
	clock   uint64
}

// next returns the first position from one on whose item has the digest, or -1. It counts that item as used.
func (r *recent[T]) next(from int, digest uint64) int {
	i := slices.Index(r.digests[from:], digest)
	if i < 0 {
		return -1
	}
	r.clock++
	r.used[from+i] = r.clock
	return from + i
}

func (r *recent[T]) add(digest uint64, item T) {
	r.clock++
	if len(r.items) < maxPlans {
		r.digests, r.used, r.items = append(r.digests, digest), append(r.used, r.clock), append(r.items, item)
		return
	}
	oldest := slices.Index(r.used, slices.Min(r.used))
	r.digests[oldest], r.used[oldest], r.items[oldest] = digest, r.clock, item
}
