package rpc

import (
	"sync"

	"github.com/tenon-ml/tenon/status"
)

// remembered is the least number of requests whose ids are kept.
const remembered = 1 << 16

// recentIDs finds a request that has come twice. A call that takes a value can't be answered again, and would wait
// for ever.
type recentIDs struct {
	mu           sync.Mutex
	newer, older map[int64]struct{}
}

// add records an id, and fails if it has been seen. Zero is no id.
func (r *recentIDs) add(id int64) error {
	if id == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_, inNewer := r.newer[id]
	if _, inOlder := r.older[id]; inNewer || inOlder {
		return status.Errorf(status.Aborted, "the request %d has come twice", id)
	}
	if r.newer == nil || len(r.newer) == remembered {
		r.newer, r.older = map[int64]struct{}{}, r.newer
	}
	r.newer[id] = struct{}{}
	return nil
}
