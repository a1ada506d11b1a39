package limits

import (
	"math"
	"runtime"
	"runtime/metrics"
	"sync/atomic"

	"github.com/tenon-ml/tenon/status"
)

// unknownMemory stands for that of a system which doesn't tell. It refuses only the absurd.
const unknownMemory = 1 << 40

var machine atomic.Int64

// Machine returns the bytes of memory that the process can have. Go can't recover from a failed allocation, so no
// setting lifts this.
func Machine() int {
	if machine.Load() == 0 {
		machine.CompareAndSwap(0, int64(min(systemMemory(), math.MaxInt/2)))
	}
	return int(machine.Load())
}

// Pretend makes Machine give another size until restore is called, so that a test can reach it unharmed.
func Pretend(bytes int) (restore func()) {
	before := machine.Swap(int64(bytes))
	return func() { machine.Store(before) }
}

// CheckRoom returns an error if a large allocation would not fit the machine, besides what the heap holds already.
func CheckRoom(what string, bytes int) error {
	const large = 16 << 20
	if bytes < large {
		return nil
	}
	return CheckHeap(what, bytes)
}

// CheckHeap is like CheckRoom for any size, and takes a microsecond.
func CheckHeap(what string, bytes int) error {
	room := Machine() - Machine()/8 - bytes // The rest is for stacks, code and the collector.
	if room >= 0 && (heap() <= room || collectedHeap() <= room) {
		return nil
	}
	return status.Errorf(status.ResourceExhausted, "there is no room for %s: the process holds %s and wants %s more, "+
		"and the machine has %s of memory", what, Size(heap()), Size(bytes), Size(Machine()))
}

// heap returns the bytes of the heap's objects, those that await collection included.
func heap() int {
	sample := [...]metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample[:])
	return int(min(sample[0].Value.Uint64(), math.MaxInt/2))
}

func collectedHeap() int {
	runtime.GC()
	return heap()
}
