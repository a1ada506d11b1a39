package table

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

type kind uint8

const (
	static   kind = iota // Filled once.
	mutable              // Takes insertions and removals.
	bucketed             // Mutable, with keys that may be vectors, and exported as an array of buckets.
)

// declaration is what a node's attributes say of a table.
type declaration struct {
	name           string
	kind           kind
	key, value     dense.DType
	valueShape     dense.Shape
	initialBuckets int
	maxLoad        float32
}

// table is a lookup table, safe for concurrent use. The entries of a static one never change, and are read unlocked.
type table struct {
	declaration
	keyShape dense.Shape
	markers  []*dense.Tensor // The keys that a bucketed table reserves for empty and deleted buckets.

	mu      sync.RWMutex
	entries atomic.Pointer[entries] // Nil until a static table is initialised.
}

func newTable(d declaration, markers []*dense.Tensor) *table {
	t := &table{declaration: d}
	for _, marker := range markers {
		t.markers, t.keyShape = append(t.markers, marker.Clone()), marker.Shape().Clone()
	}
	t.Reset()
	return t
}

// Reset drops the table's content.
func (t *table) Reset() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kind == static {
		t.entries.Store(nil)
	} else {
		t.entries.Store(t.newEntries(0))
	}
	return true
}

// read returns the entries, which stay as they are until release, or nil if there are none to release.
func (t *table) read() *entries {
	if t.kind != static {
		t.mu.RLock()
	}
	return t.entries.Load()
}

func (t *table) release() {
	if t.kind != static {
		t.mu.RUnlock()
	}
}

func (t *table) checkTypes(key, value dense.DType) error {
	if key != t.key || value != t.value {
		return ops.Invalidf("table %q maps %v to %v, and is used to map %v to %v", t.name, t.key, t.value, key, value)
	}
	return nil
}

// valuesFor returns the shape that the values of some keys have.
func (t *table) valuesFor(keys dense.Shape) (dense.Shape, error) {
	batch := len(keys) - len(t.keyShape)
	if batch < 0 || !keys[batch:].Compatible(t.keyShape) {
		return nil, ops.Invalidf("the keys' shape %v must end with %v", keys, t.keyShape)
	}
	if len(t.valueShape) == 0 {
		return keys[:batch:batch], nil
	}
	return slices.Concat(keys[:batch], t.valueShape), nil
}

// checkPairs checks that there is one value for each key.
func (t *table) checkPairs(keys, values *dense.Tensor) error {
	want, err := t.valuesFor(keys.Shape())
	if err == nil && !want.Equal(values.Shape()) {
		err = ops.Invalidf("keys of shape %v need values of shape %v, and got %v", keys.Shape(), want, values.Shape())
	}
	return err
}

func (t *table) insert(keys, values *dense.Tensor) error {
	if err := t.checkPairs(keys, values); err != nil {
		return err
	}
	return t.modify(keys, func(e *entries, i int) error { return e.put(keys, values, i) })
}

func (t *table) remove(keys *dense.Tensor) error {
	if err := t.checkTypes(keys.DType(), t.value); err != nil {
		return err
	}
	if _, err := t.valuesFor(keys.Shape()); err != nil {
		return err
	}
	return t.modify(keys, func(e *entries, i int) error {
		e.delete(keys, i)
		return nil
	})
}

// modify calls each for every key of a mutable table, while nothing else uses it.
func (t *table) modify(keys *dense.Tensor, each func(e *entries, i int) error) error {
	if t.kind == static {
		return status.Errorf(status.Unimplemented, "table %q is not mutable", t.name)
	}
	if err := t.refuseMarkers(keys); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries.Load()
	for i := range keys.Len() / e.keys.width {
		if err := each(e, i); err != nil {
			return err
		}
	}
	return nil
}

// replace makes the pairs the table's whole content.
func (t *table) replace(keys, values *dense.Tensor) error {
	check, count := t.checkPairs, keys.Len()/t.keyShape.Len()
	if t.kind == bucketed {
		check = t.checkBuckets
	}
	if err := check(keys, values); err != nil {
		return err
	}
	if t.kind == static {
		return t.initialize(keys, values)
	}
	e := t.newEntries(0)
	for i := range count {
		if t.isMarker(keys, i) {
			continue
		}
		if err := e.put(keys, values, i); err != nil {
			return err
		}
	}
	e.buckets = count
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries.Store(e)
	return nil
}

func (t *table) initializeFromVectors(keys, values *dense.Tensor) error {
	if keys.Rank() != 1 || !keys.Shape().Equal(values.Shape()) {
		return ops.Invalidf("keys and values must be vectors of one length, and have the shapes %v and %v",
			keys.Shape(), values.Shape())
	}
	return t.initialize(keys, values)
}

// initialize fills a static table. As in TensorFlow, doing so again with as many pairs is allowed, and ignored.
func (t *table) initialize(keys, values *dense.Tensor) error {
	if t.kind != static {
		return ops.Invalidf("table %q is mutable, and takes no initialiser", t.name)
	}
	if keys.Len() == 0 {
		return ops.Invalidf("table %q can't be initialised without keys", t.name)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.entries.Load(); e != nil {
		if e.len != keys.Len() {
			return status.Errorf(status.FailedPrecondition, "table %q was already initialised with other data", t.name)
		}
		return nil
	}
	e := t.newEntries(keys.Len())
	for i := range keys.Len() {
		if row := e.row(keys, i); row >= 0 && !sameRow(e.values.data, row, values, i, 1) {
			return status.Errorf(status.FailedPrecondition, "table %q is given two values for the key %s",
				t.name, describe(keys, i))
		}
		if err := e.put(keys, values, i); err != nil {
			return err
		}
	}
	t.entries.Store(e)
	return nil
}
