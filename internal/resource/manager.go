// Package resource holds the state that outlives a run: variables, and the manager that finds state by name.
//
// A tensor of dtype Resource holds a pointer to the Go object itself, so using one needs no look-up.
package resource

import (
	"sync"

	"github.com/tenon-ml/tenon/status"
)

// Name identifies a resource within a manager.
type Name struct{ Container, Shared string }

// Anonymous is the shared name by which TensorFlow asks for a new resource at each run.
const Anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

// Manager holds the named resources of one model, session or eager context. The zero value is ready to use, and is
// safe for concurrent use.
type Manager struct {
	mu    sync.Mutex
	named map[Name]any
}

// Find returns the resource of that name, which create makes if there is none. One of another type is an error.
func Find[R any](m *Manager, name Name, create func() R) (R, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	found, ok := m.named[name]
	if !ok {
		if m.named == nil {
			m.named = map[Name]any{}
		}
		found = create()
		m.named[name] = found
	}
	r, ok := found.(R)
	if !ok {
		return r, status.Errorf(status.InvalidArgument, "the name %q belongs to another kind of resource", name.Shared)
	}
	return r, nil
}

// Clear forgets the resources of a container, and resets them for those who still hold them.
func (m *Manager) Clear(container string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, found := range m.named {
		if name.Container != container {
			continue
		}
		if r, ok := found.(Resetter); ok {
			r.Reset()
		}
		delete(m.named, name)
	}
}

// Resetter is a resource that DestroyResourceOp can return to its uninitialised state.
type Resetter interface {
	// Reset drops the resource's content, and reports whether it had any.
	Reset() bool
}

// Destroyer is a resource that holds more than memory.
type Destroyer interface {
	Destroy()
}

// Close destroys and forgets each [Destroyer]. The owner of a manager calls it when it ends.
func (m *Manager) Close() {
	var ending []Destroyer
	m.mu.Lock()
	for name, found := range m.named {
		if r, ok := found.(Destroyer); ok {
			ending = append(ending, r)
			delete(m.named, name)
		}
	}
	m.mu.Unlock()
	for _, r := range ending {
		r.Destroy()
	}
}
