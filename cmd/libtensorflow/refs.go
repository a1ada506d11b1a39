//go:build cgo

package main

import (
	"sync"
	"sync/atomic"
)

// refs holds the Go values that C refers to. A runtime/cgo.Handle would cost as much as a small op.
var refs refTable

const refsPerPage = 1024

// refTable numbers values from 1. Reading takes no lock, since pages never move.
type refTable struct {
	pages atomic.Pointer[[]*[refsPerPage]any]

	mu   sync.Mutex
	last uintptr
	free []uintptr
}

func (t *refTable) slot(ref uintptr) *any {
	return &(*t.pages.Load())[ref/refsPerPage][ref%refsPerPage]
}

func (t *refTable) add(value any) uintptr {
	var ref uintptr
	t.mu.Lock()
	if n := len(t.free); n > 0 {
		ref, t.free = t.free[n-1], t.free[:n-1]
	} else {
		t.last++
		ref = t.last
		t.makeRoom(ref)
	}
	t.mu.Unlock()
	*t.slot(ref) = value
	return ref
}

func (t *refTable) makeRoom(ref uintptr) {
	var pages []*[refsPerPage]any
	if old := t.pages.Load(); old != nil {
		pages = *old
	}
	if int(ref/refsPerPage) == len(pages) {
		grown := append(pages, new([refsPerPage]any))
		t.pages.Store(&grown)
	}
}

// remove frees a number for reuse, and returns the value that it had.
func (t *refTable) remove(ref uintptr) any {
	slot := t.slot(ref)
	value := *slot
	*slot = nil
	t.mu.Lock()
	t.free = append(t.free, ref)
	t.mu.Unlock()
	return value
}
