package remote

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
)

// gathering is how long litter is left to pile up, so that a burst of ops costs one call and not one each.
const gathering = 5 * time.Millisecond

// headroom is how many bytes the client may have on a task beyond twice what it was last known to need. The collector
// sees only the small handles, and left to itself would let unreachable tensors fill the task's memory.
const headroom = 256 << 20

// litter is the items that free what the client no longer needs of a task.
type litter struct {
	mu    sync.Mutex
	items []*cpb.QueueItem
	wake  chan struct{}

	held   atomic.Int64 // The bytes of the client's tensors on the task.
	needed atomic.Int64 // The least that held has been since the last collection.
}

func (l *litter) crowded() bool { return l.held.Load() > 2*l.needed.Load()+headroom }

func (l *litter) weigh(change int64) {
	if l.held.Add(change); change > 0 && l.crowded() {
		signal(l.wake)
	}
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// discard never blocks, since the collector calls it.
func (t *task) discard(item *cpb.QueueItem) {
	if t.life.Err() != nil {
		return
	}
	t.litter.mu.Lock()
	defer t.litter.mu.Unlock()
	t.litter.items = append(t.litter.items, item)
	signal(t.litter.wake)
}

func (t *task) sweep() {
	for {
		select {
		case <-t.litter.wake:
		case <-t.life.Done():
		}
		if t.litter.crowded() {
			t.litter.needed.Store(t.litter.held.Load())
			runtime.GC()
		}
		if !t.pause(gathering) || t.life.Err() != nil {
			return
		}
		t.litter.needed.Store(min(t.litter.needed.Load(), t.litter.held.Load()))
		t.litter.mu.Lock()
		items := t.litter.items
		t.litter.items = nil
		t.litter.mu.Unlock()
		if len(items) > 0 {
			_, _ = t.byCall(t.life, t.message(items)) // What a failure leaves behind goes with the context.
		}
	}
}
