package variant

import (
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
)

const (
	// slabElements bounds the memory that small items share, and so what one of them can keep alive.
	slabElements = 1 << 16
	// batch is how many small items or versions are worth an allocation, where a list's length gives no hint.
	batch = 16
	// mostAhead bounds what is allocated for items that have yet to come.
	mostAhead = 1024
)

// journal records the items set in a line of list versions. Entries are only ever added.
type journal struct {
	mu      sync.Mutex
	entries []entry
	latest  []int // For each position, the number of its last entry, counted from 1, or 0.

	versions []List       // Not yet handed out.
	slab     dense.Tensor // Memory for items, of which used elements are taken.
	used     int
}

type entry struct {
	item     dense.Tensor
	previous int // The number of the entry that this one replaces, or 0.
}

// find returns the item at position i as of the first seen entries.
func (j *journal) find(i, seen int) (dense.Tensor, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if i >= len(j.latest) {
		return dense.Tensor{}, false
	}
	number := j.latest[i]
	for number > seen {
		number = j.entries[number-1].previous
	}
	if number == 0 {
		return dense.Tensor{}, false
	}
	return j.entries[number-1].item, true
}

// reaches reports whether any version has an item at position i or beyond.
func (j *journal) reaches(i int) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.latest) > i
}

// inherit fills a new journal with what l sees of its own.
func (j *journal) inherit(l *List) {
	for i := range l.length {
		if item, ok := l.journal.find(i, l.seen); ok {
			j.record(i, item)
		}
	}
}

func (j *journal) record(i int, item dense.Tensor) {
	if missing := i + 1 - len(j.latest); missing > 0 {
		j.latest = append(j.latest, make([]int, missing)...)
	}
	j.entries = append(j.entries, entry{item, j.latest[i]})
	j.latest[i] = len(j.entries)
}

// extend returns the version after l, with t at position i. It returns nil if l is not the latest version, or if
// most of the journal is items that have been replaced.
func (j *journal) extend(l *List, i int, t *dense.Tensor) *List {
	j.mu.Lock()
	defer j.mu.Unlock()
	fit := slabElements / max(t.Len(), 1)
	if l.seen != len(j.entries) || l.seen > 2*l.length+min(fit, batch) {
		return nil
	}
	expected := l.length - l.seen
	if expected <= 0 {
		expected = max(l.seen, batch)
	}
	if expected = min(expected, mostAhead); l.seen == 0 { // The gradient of reading one item never gets a second.
		expected = 1
	}
	if len(j.versions) == 0 {
		j.versions = make([]List, expected)
		j.entries = slices.Grow(j.entries, expected)
		j.latest = slices.Grow(j.latest, min(expected, max(l.length-len(j.latest), 0)))
	}
	j.record(i, j.keep(t, min(expected, fit)))
	next := &j.versions[0]
	*next, j.versions = *l, j.versions[1:]
	next.length, next.seen = max(l.length, i+1), len(j.entries)
	return next
}

// keep is Tensor.Keep with one allocation for a number of items like t.
func (j *journal) keep(t *dense.Tensor, expected int) dense.Tensor {
	if t.Owner() == dense.Heap {
		return *t
	}
	if j.slab.DType() != t.DType() || j.slab.Len()-j.used < t.Len() {
		j.slab.Describe(t.DType(), dense.Shape{t.Len() * max(expected, 1)})
		j.slab.Lodge(nil)
		j.used = 0
	}
	item := j.slab.Section(j.used, t.Shape())
	item.CopyFrom(t)
	j.used += t.Len()
	return item
}
