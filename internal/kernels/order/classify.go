package order

import (
	"math/bits"
	"math/rand/v2"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// classifier numbers distinct values in the order in which they first appear. Every NaN is a value of its own.
type classifier interface {
	// classify writes the class of each element of src, and returns how many classes there now are.
	classify(classes []int, src *dense.Tensor) int
	reset()
}

type classMap[T comparable] map[T]int

func newClassMap[T comparable]() classifier { return classMap[T]{} }

func (m classMap[T]) reset() { clear(m) }

func (m classMap[T]) classify(classes []int, src *dense.Tensor) int {
	for i, v := range dense.Data[T](src) {
		class, seen := m[v]
		if !seen {
			class = len(m)
			m[v] = class
		}
		classes[i] = class
	}
	return len(m)
}

func chooseClassifier(n *ops.Node) func() classifier {
	switch dtype := n.In[0]; dtype {
	case dense.String:
		return newClassMap[string]
	case dense.Bool:
		return newClassMap[uint8]
	default:
		return ops.Numbers(n, dtype, newClassMap[float32], newClassMap[float64],
			newClassMap[uint8], newClassMap[uint16], newIDTable[uint32], newIDTable[uint64],
			newClassMap[uint8], newClassMap[uint16], newIDTable[uint32], newIDTable[uint64],
			newClassMap[complex64], newClassMap[complex128])
	}
}

// idTable is an open hash table for the ids that embeddings look up, where a map would take most of the time.
type idTable[T uint32 | uint64] struct {
	ids   []T    // By class.
	slots []int  // A class plus 1, or 0 if free. Their number is a power of two.
	seed  uint64 // Random, so that no input is slow by design.
}

func newIDTable[T uint32 | uint64]() classifier { return &idTable[T]{seed: rand.Uint64()} }

func (t *idTable[T]) reset() {
	t.ids = t.ids[:0]
	clear(t.slots)
}

// slot returns the slot that holds id, or else the one where it belongs.
func (t *idTable[T]) slot(id T) *int {
	high, low := bits.Mul64(uint64(id)^t.seed, 0x9e3779b97f4a7c15)
	for at := high ^ low; ; at++ {
		if slot := &t.slots[at&uint64(len(t.slots)-1)]; *slot == 0 || t.ids[*slot-1] == id {
			return slot
		}
	}
}

func (t *idTable[T]) classify(classes []int, src *dense.Tensor) int {
	if room := 2 * (len(t.ids) + src.Len()); room > len(t.slots) {
		t.slots = make([]int, 1<<bits.Len(uint(room-1)))
		for class, id := range t.ids {
			*t.slot(id) = class + 1
		}
	}
	for i, id := range dense.Data[T](src) {
		slot := t.slot(id)
		if *slot == 0 {
			t.ids = append(t.ids, id)
			*slot = len(t.ids)
		}
		classes[i] = *slot - 1
	}
	return len(t.ids)
}
