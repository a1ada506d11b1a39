package repository

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// history is how many versions stay in the status once nothing more will happen to them.
const history = 16

// record is what is known of a version's folder that is not being served. Only the watcher writes it, under the lock.
type record struct {
	state spb.ModelVersionStatus_State
	err   error
	users *atomic.Int64 // The requests that still hold it, if it was served.

	stamp stamp // What the files were like at the last look.
	tries int   // Since they last changed.
	tried time.Time
}

func statusOf(err error) *spb.StatusProto {
	return &spb.StatusProto{ErrorCode: int32(status.CodeOf(err)), ErrorMessage: rpc.Brief(err)}
}

func (m *Model[T]) set(number int64, r record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.records[number] = &r
}

// publish serves a view's versions from now on, in place of all others.
func (m *Model[T]) publish(next *view[T]) {
	slices.SortFunc(next.versions, func(a, b *Version[T]) int { return cmp.Compare(b.Number, a.Number) })
	var gone []int64
	m.mu.Lock()
	for _, v := range m.view.Swap(next).versions {
		if next.find(v.Number) == nil {
			m.records[v.Number] = &record{state: spb.ModelVersionStatus_END, users: v.users}
			gone = append(gone, v.Number)
		}
	}
	m.mu.Unlock()
	for _, number := range gone {
		m.log.Info("unloaded", "version", number)
	}
}

// tidy ends the records of all versions but the pending ones, and forgets the lowest.
func (m *Model[T]) tidy(pending map[int64]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept := 0
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(m.records))) {
		if pending[number] {
			continue
		}
		if kept++; kept > history {
			delete(m.records, number)
		} else {
			m.records[number].state = spb.ModelVersionStatus_END
		}
	}
}
