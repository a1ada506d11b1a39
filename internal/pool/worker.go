package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	idleSpin    = 50 * time.Microsecond  // How long a worker spins when no run is in progress.
	runningSpin = 400 * time.Microsecond // The same, across the serial steps of a run.
	retireAfter = time.Second            // A parked worker then ends, so an idle program holds no goroutine.
	spinsPerLap = 256                    // Polls between looks at the clock.
)

// A worker's states. A team moves it from idle to reserved to offered and, to take an offer back, to idle.
// The worker moves itself from offered to working to finished, and the team frees it from there.
const (
	idle int32 = iota
	reserved
	offered
	working
	finished
)

// How a worker's goroutine waits.
const (
	absent int32 = iota
	spinning
	parked
)

type worker struct {
	state  atomic.Int32
	mode   atomic.Int32
	team   *Team
	member int
	wake   chan struct{}
	_      [2*cacheLine - 32]byte
}

var (
	running atomic.Int32 // Teams between Begin and End.
	cores   atomic.Int32 // GOMAXPROCS when last looked at. Reading it takes the scheduler's lock.
	workers = sync.OnceValue(func() []worker {
		cores.Store(int32(runtime.GOMAXPROCS(0)))
		all := make([]worker, max(runtime.NumCPU(), int(cores.Load()))-1)
		for i := range all {
			all[i].wake = make(chan struct{}, 1)
		}
		return all
	})
)

// spareCores returns how many cores no run's own goroutine occupies.
func spareCores() int {
	return min(len(workers()), int(cores.Load()-max(running.Load(), 1)))
}

// hire offers the current tasks to at most n idle workers.
func (t *Team) hire(n int) {
	all := workers()[:max(spareCores(), 0)]
	for i := 0; i < len(all) && len(t.hired) < n; i++ {
		w := &all[i]
		if !w.state.CompareAndSwap(idle, reserved) {
			continue
		}
		t.hired = append(t.hired, w)
		w.team, w.member = t, len(t.hired)
		w.state.Store(offered)
		w.rouse()
	}
}

// dismiss waits for the workers that took up the offer. It never waits for one that is still waking.
func (t *Team) dismiss() {
	for _, w := range t.hired {
		if !w.state.CompareAndSwap(offered, reserved) {
			for spins := 1; w.state.Load() != finished; spins++ {
				if spins%(1<<16) == 0 {
					runtime.Gosched()
				}
			}
		}
		w.team = nil
		w.state.Store(idle)
	}
	t.hired = t.hired[:0]
}

func (w *worker) rouse() {
	if w.mode.Load() == spinning {
		return
	}
	switch w.mode.Swap(spinning) {
	case absent:
		go w.serve()
	case parked:
		w.wake <- struct{}{}
	}
}

func (w *worker) serve() {
	timer := time.NewTimer(retireAfter)
	defer timer.Stop()
	for {
		w.spin()
		cores.Store(int32(runtime.GOMAXPROCS(0)))
		w.mode.Store(parked)
		if w.state.Load() == offered && w.mode.CompareAndSwap(parked, spinning) {
			continue // The offer came after the last poll, and its team saw this worker as still spinning.
		}
		timer.Reset(retireAfter)
		select {
		case <-w.wake:
		case <-timer.C:
			if w.mode.CompareAndSwap(parked, absent) {
				return
			}
			<-w.wake
		}
	}
}

// spin serves offers until none has come for a while.
func (w *worker) spin() {
	var since time.Time
	for polls := 1; ; polls++ {
		if w.state.Load() == offered && w.state.CompareAndSwap(offered, working) {
			w.team.work(w.member)
			w.state.Store(finished)
			polls = 0
		}
		switch {
		case polls == spinsPerLap:
			since = time.Now()
		case polls > 0 && polls%spinsPerLap == 0:
			limit := idleSpin
			if n := running.Load(); n > 0 && n < cores.Load() {
				limit = runningSpin
			}
			if time.Since(since) > limit {
				return
			}
		}
	}
}
