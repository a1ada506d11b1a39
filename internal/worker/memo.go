package worker

import (
	"context"
	"sync"

	"github.com/tenon-ml/tenon/status"
)

// memo keeps what is costly to make. Callers who want one thing at once share the making, and an error is not kept.
type memo[T any] struct {
	mu      sync.Mutex
	entries map[string]*memoEntry[T]
}

type memoEntry[T any] struct {
	done  chan struct{}
	made  bool // Set under the lock, with the value.
	value T
}

func (m *memo[T]) find(ctx context.Context, key string, build func() (T, error)) (value T, err error) {
	for {
		m.mu.Lock()
		e := m.entries[key]
		switch {
		case e == nil:
			if e = (&memoEntry[T]{done: make(chan struct{})}); m.entries == nil {
				m.entries = map[string]*memoEntry[T]{}
			}
			m.entries[key] = e
			m.mu.Unlock()
			return m.fill(key, e, build)
		case e.made:
			m.mu.Unlock()
			return e.value, nil
		}
		m.mu.Unlock()
		select {
		case <-e.done:
		case <-ctx.Done():
			return value, status.Annotate(ctx.Err(), "waiting for a compilation")
		}
	}
}

func (m *memo[T]) fill(key string, e *memoEntry[T], build func() (T, error)) (value T, err error) {
	made := false
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if e.value, e.made = value, made; !made {
			delete(m.entries, key)
		}
		close(e.done)
	}()
	value, err = build()
	made = err == nil
	return value, err
}

// drain forgets and returns all that has been made.
func (m *memo[T]) drain() (values []T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, e := range m.entries {
		if e.made {
			values = append(values, e.value)
			delete(m.entries, key)
		}
	}
	return values
}
