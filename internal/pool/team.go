// Package pool is the process's one set of worker threads.
//
// A run holds a [Team] and splits each large op with [Team.For]. The caller works too, and borrows workers
// only for cores that no other run is using.
package pool

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/limits"
)

const cacheLine = 64

// share is the run of tasks that one member takes first, so that a core meets the same data in every op.
type share struct {
	next atomic.Int64
	end  int64
	_    [cacheLine - 16]byte
}

// Team is one run's use of the pool. Its methods are for that run's goroutine, unless they take a member.
type Team struct {
	// Waits says that the caller mostly waits, and so occupies no core. It must not change between Begin and End.
	Waits bool
	// Meter counts the memory that the run allocates.
	Meter limits.Meter

	size    int
	done    <-chan struct{}
	scratch [][]float32 // One per member, then the shared one.
	hired   []*worker

	body    func(member, task int)
	shares  []share
	failure atomic.Pointer[any]
	nested  bool
}

// NewTeam returns a team of at most the given number of threads. Zero or less means GOMAXPROCS.
func NewTeam(threads int) *Team {
	if limit := runtime.GOMAXPROCS(0); threads <= 0 || threads > limit {
		threads = limit
	}
	return &Team{size: threads, scratch: make([][]float32, threads+1), shares: make([]share, 0, threads)}
}

// Size is the most members that For uses. Results must not depend on it.
func (t *Team) Size() int { return t.size }

// Begin counts the caller as occupying a core until End. Once done is closed, For skips its remaining tasks.
func (t *Team) Begin(done <-chan struct{}) {
	t.Meter.Begin()
	if t.done = done; !t.Waits {
		running.Add(1)
	}
}

// End undoes Begin.
func (t *Team) End() {
	if t.done = nil; !t.Waits {
		running.Add(-1)
	}
}

// Persist runs work as if nothing could cancel the run, so that what it changes is never left half done.
func (t *Team) Persist(work func() error) error {
	done := t.done
	t.done = nil
	defer func() { t.done = done }()
	return work()
}

// Stopped reports whether the run was cancelled. Any member may call it.
func (t *Team) Stopped() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// Scratch returns n floats of undefined content, aligned to a cache line, for one member's own use.
// The member's next call returns the same memory.
func (t *Team) Scratch(member, n int) []float32 {
	if len(t.scratch[member]) < n {
		const pad = cacheLine / 4
		buffer := make([]float32, n+n/8+pad)
		t.scratch[member] = buffer[-uintptr(unsafe.Pointer(&buffer[0]))%cacheLine/4:]
	}
	return t.scratch[member][:n:n]
}

// Shared is like Scratch, for memory that all members of the following For calls use.
func (t *Team) Shared(n int) []float32 { return t.Scratch(t.size, n) }

// For calls body for each task in [0, tasks), and returns when all have finished. Calls that overlap in time
// have different members, below Size. A panic in body reaches the caller. For allocates nothing itself, so
// a hot caller builds body once. A body must not call For.
func (t *Team) For(tasks int, body func(member, task int)) {
	if t.nested {
		panic("pool: For called from a task")
	}
	helpers := min(t.size, tasks) - 1
	if helpers > 0 {
		helpers = min(helpers, spareCores())
	}
	if helpers <= 0 {
		for task := 0; task < tasks && (task == 0 || !t.Stopped()); task++ {
			body(0, task)
		}
		return
	}
	t.body, t.nested, t.shares = body, true, t.shares[:helpers+1]
	for i := range t.shares {
		t.shares[i].next.Store(int64(tasks) * int64(i) / int64(helpers+1))
		t.shares[i].end = int64(tasks) * int64(i+1) / int64(helpers+1)
	}
	t.hire(helpers)
	t.work(0)
	t.dismiss()
	t.body, t.nested = nil, false
	if t.failure.Load() != nil {
		panic(*t.failure.Swap(nil))
	}
}

// work takes the member's own share of the tasks, and then what is left of the others'.
func (t *Team) work(member int) {
	defer func() {
		if cause := recover(); cause != nil {
			kept := cause
			t.failure.Store(&kept)
		}
	}()
	for i := range t.shares {
		s := &t.shares[(member+i)%len(t.shares)]
		for s.next.Load() < s.end && !t.Stopped() {
			if task := s.next.Add(1) - 1; task < s.end {
				t.body(member, int(task))
			}
		}
	}
}
