package limits

import "math"

// Meter holds one run at a time to the memory limit. The zero value is ready, and is for one goroutine.
//
// It is told what the run allocates, but not what the run lets go of, since that is the collector's business. So a
// run is over the limit only if it has allocated that much and the heap has also grown by that much. A long loop that
// keeps little passes the second test, and a small run in a busy process the first.
type Meter struct {
	held  int // What the run has had from its start.
	spent int // What it has allocated since.
	next  int // The value of spent at which to look at the heap.
	base  int // The heap's size without what has been spent, if based.

	begun, based bool
}

// leastStep and mostStep bound the bytes that are spent between two looks at the heap.
const leastStep, mostStep = 64 << 10, 64 << 20

// Begin starts a run. A meter that is never begun holds each allocation to the limit, but not their sum.
func (m *Meter) Begin() { *m = Meter{next: m.next - m.spent, begun: true} }

// Hold says that the run has some memory from its start.
func (m *Meter) Hold(bytes int) { m.held = bytes }

// Held returns what Hold was given.
func (m *Meter) Held() int { return m.held }

// Spend returns an error if the run can't allocate so many bytes more.
func (m *Meter) Spend(l *Limits, bytes int) error { return m.count(l, bytes, bytes) }

// Spent is like Spend for bytes that have been allocated already, or that are shared.
func (m *Meter) Spent(l *Limits, bytes int) error { return m.count(l, bytes, 0) }

func (m *Meter) count(l *Limits, bytes, coming int) error {
	if bytes < m.next+leastStep-m.spent {
		m.spent += bytes
		return nil
	}
	return m.look(*l, bytes, coming)
}

func (m *Meter) look(l Limits, bytes, coming int) error {
	const what = "the run"
	room := l.MaxMemory() - m.held
	if bytes > room {
		return l.overMemory(what, m.held+min(bytes, math.MaxInt-m.held))
	}
	m.spent = min(m.spent+bytes, math.MaxInt/2)
	m.next = m.spent + min(room/16, mostStep)
	if m.begun {
		now := heap()
		if !m.based {
			m.base, m.based = now-(m.spent-coming), true
		}
		m.base = min(m.base, now)
		if m.spent > room && now-m.base+coming > room {
			if grown := min(collectedHeap()-m.base+coming, m.spent); grown > room {
				return l.overMemory(what, m.held+grown)
			}
		}
	}
	return CheckHeap(what, coming)
}
