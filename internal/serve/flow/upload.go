package flow

import (
	"time"

	"github.com/tenon-ml/tenon/status"
)

// An upload lags once it is so far behind so many bytes a second. Being ahead earns it nothing.
const (
	grace   = time.Second
	slowest = 64 << 10
)

// Upload is the body of a request that has entered a gate. If it lags while it arrives, and another request needs its
// place or its bytes, it is dropped. The gate's lock guards it.
type Upload struct {
	gate      *Gate
	interrupt func() bool
	bytes     int
	due       time.Time // When it lags, unless more arrives.
	dropped   bool

	next *Upload
	link **Upload // What points to it in the gate's list, or nil if it has left that.
}

// Begin starts an upload, which must End. interrupt makes it stop waiting for its client, or reports that it can't.
func (u *Upload) Begin(g *Gate, interrupt func() bool) {
	u.gate, u.interrupt, u.due = g, interrupt, time.Now().Add(grace)
	g.mu.Lock()
	defer g.mu.Unlock()
	if u.next, u.link, g.uploads = g.uploads, &g.uploads, u; u.next != nil {
		u.next.link = &u.next
	}
}

func (u *Upload) unlist() {
	if u.link == nil {
		return
	}
	if *u.link = u.next; u.next != nil {
		u.next.link = u.link
	}
	u.next, u.link = nil, nil
}

// Reserve is like the gate's, for bytes that the upload holds until Free.
func (u *Upload) Reserve(bytes int) error {
	if err := u.gate.Reserve(bytes); err != nil {
		return err
	}
	u.gate.mu.Lock()
	defer u.gate.mu.Unlock()
	if u.dropped {
		u.gate.Free(bytes)
		return errDropped()
	}
	u.bytes += bytes
	return nil
}

// Arrived notes some bytes, with more to come.
func (u *Upload) Arrived(bytes int) {
	earned := time.Duration(min(bytes, slowest)) * time.Second / slowest
	u.gate.mu.Lock()
	defer u.gate.mu.Unlock()
	if u.due = u.due.Add(earned); time.Until(u.due) > grace {
		u.due = time.Now().Add(grace)
	}
}

// End says that no more will be read. If it returns an error, the upload was dropped, and its request has left the gate.
func (u *Upload) End() error {
	u.gate.mu.Lock()
	defer u.gate.mu.Unlock()
	if u.unlist(); u.dropped {
		return errDropped()
	}
	return nil
}

// Free gives up the bytes of an upload that has ended. Later calls do nothing.
func (u *Upload) Free() {
	u.gate.Free(u.bytes)
	u.bytes = 0
}

func errDropped() error {
	return status.Errorf(status.DeadlineExceeded,
		"the request's body came at less than %d KiB/s, and the model needed its room", slowest>>10)
}

// dropLaggard frees what one upload that lags holds, and reports whether there was any.
func (g *Gate) dropLaggard() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	for next := g.uploads; next != nil; {
		u := next
		if next = u.next; !now.After(u.due) {
			continue
		}
		if u.unlist(); u.interrupt() {
			u.dropped = true
			u.Free()
			g.Leave()
			return true
		}
	}
	return false
}
