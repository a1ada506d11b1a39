package remote

import (
	"sync"
	"time"

	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
)

// gathering is how long litter is left to pile up, so that a burst of ops costs one call and not one each.
const gathering = 5 * time.Millisecond

// litter is the items that free what the client no longer needs of a task.
type litter struct {
	mu    sync.Mutex
	items []*cpb.QueueItem
	wake  chan struct{}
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
		if !t.pause(gathering) || t.life.Err() != nil {
			return
		}
		t.litter.mu.Lock()
		items := t.litter.items
		t.litter.items = nil
		t.litter.mu.Unlock()
		if len(items) > 0 {
			_, _ = t.byCall(t.life, t.message(items)) // What a failure leaves behind goes with the context.
		}
	}
}
