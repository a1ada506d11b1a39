// Package repository keeps the versions of a model in step with the numbered folders under its base path.
//
// Requests read an immutable view, which is replaced in one step. A version that has left the view goes on answering
// the requests that hold it, and its memory is then the collector's.
package repository

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/serve/config"
	"github.com/tenon-ml/tenon/status"
)

// Settings say how a model is watched.
type Settings struct {
	// Poll is the time between looks at the base path. With 0 or less, only Update and retries cause one.
	Poll time.Duration
	// Retries is how often a version that failed is tried again while its files stay the same.
	Retries    int
	RetryAfter time.Duration
	// EarlyLabels lets a new label point at a version that is not loaded.
	EarlyLabels bool
}

// Loader loads a version's folder. replacing tells that some other version is being served.
type Loader[T any] func(ctx context.Context, number int64, folder string, replacing bool) (T, error)

// Version is a loaded version.
type Version[T any] struct {
	Value  T
	Number int64

	users *atomic.Int64
	// Only the watcher uses the rest.
	folder          string
	stamp           stamp
	loaded, checked time.Time
}

// Release ends a use that Acquire began.
func (v *Version[T]) Release() { v.users.Add(-1) }

// view is what is being served.
type view[T any] struct {
	versions []*Version[T] // From the highest.
	labels   map[string]int64
	// held are the versions that only a label keeps loaded. They answer no request that leaves the version open.
	held []*Version[T]
}

func (v *view[T]) latest() *Version[T] {
	for _, version := range v.versions {
		if !slices.Contains(v.held, version) {
			return version
		}
	}
	return nil
}

func (v *view[T]) find(number int64) *Version[T] {
	for _, version := range v.versions {
		if version.Number == number {
			return version
		}
	}
	return nil
}

// Model is the versions of one model. It is safe for concurrent use.
type Model[T any] struct {
	name     string
	settings Settings
	load     Loader[T]
	log      *slog.Logger
	view     atomic.Pointer[view[T]]
	wake     chan struct{}
	stop     context.CancelFunc
	done     chan struct{}
	said     map[string]bool // The notes of the last pass. Only the watcher uses it.

	mu        sync.Mutex
	spec      config.Model
	waiters   []chan<- error
	interrupt context.CancelFunc // Of the pass that is under way.
	records   map[int64]*record
}

// Watch returns a model that has no versions until Update is called. It must be stopped.
func Watch[T any](name string, settings Settings, load Loader[T], log *slog.Logger) *Model[T] {
	ctx, stop := context.WithCancel(context.Background())
	m := &Model[T]{
		name: name, settings: settings, load: load, log: log.With("model", name), wake: make(chan struct{}, 1),
		stop: stop, done: make(chan struct{}), interrupt: func() {}, records: map[int64]*record{},
	}
	m.view.Store(new(view[T]))
	go m.watch(ctx)
	return m
}

// Update sets what to serve, and looks at once. The channel gets what kept the model from being as asked, or nil.
// It must not be called after Stop.
func (m *Model[T]) Update(spec config.Model) <-chan error {
	outcome := make(chan error, 1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if spec = spec.Clone(); !reflect.DeepEqual(spec, m.spec) {
		m.interrupt()
	}
	m.spec, m.waiters = spec, append(m.waiters, outcome)
	select {
	case m.wake <- struct{}{}:
	default:
	}
	return outcome
}

// Stop ends any load and unloads every version. The channel is closed when that is done.
func (m *Model[T]) Stop() <-chan struct{} {
	m.stop()
	return m.done
}

func (m *Model[T]) watch(ctx context.Context) {
	defer close(m.done)
	var due <-chan time.Time
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			continue
		case <-m.wake:
		case <-due:
		}
		switch retry := m.look(ctx); {
		case m.settings.Poll > 0:
			due = time.After(m.settings.Poll)
		case retry:
			due = time.After(m.settings.RetryAfter)
		}
	}
	m.publish(new(view[T]))
	m.tidy(nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, waiter := range m.waiters {
		waiter <- status.Errorf(status.Aborted, "model %q was removed while it was being loaded", m.name)
	}
}

// look makes one pass, and reports whether some version is due to be tried again.
func (m *Model[T]) look(ctx context.Context) (retry bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m.mu.Lock()
	waiting := len(m.waiters)
	p := &pass[T]{Model: m, ctx: ctx, wanted: m.spec, asked: waiting > 0, notes: map[string]bool{}}
	m.interrupt = cancel
	m.mu.Unlock()
	err := p.run()
	if ctx.Err() != nil {
		return false // The waiters get the outcome of the next pass.
	}
	m.said = p.notes
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, waiter := range m.waiters[:waiting] {
		waiter <- status.Annotate(err, "model %q", m.name)
	}
	m.waiters = slices.Delete(m.waiters, 0, waiting)
	return p.retry
}

// Choice picks a version: by number, by label, or with neither the highest.
type Choice struct {
	Number            int64
	Label             string
	ByNumber, ByLabel bool
}

// NotFound is TensorFlow Serving's error for a version that is not being served.
func NotFound(name string, c Choice) error {
	if c.ByNumber {
		return status.Errorf(status.NotFound, "Servable not found for request: Specific(%s, %d)", name, c.Number)
	}
	if c.ByLabel {
		return status.Errorf(status.InvalidArgument, "Unrecognized servable version label: %s", c.Label)
	}
	return status.Errorf(status.NotFound, "Servable not found for request: Latest(%s)", name)
}

// Acquire returns a version for a request, which must release it.
func (m *Model[T]) Acquire(c Choice) (*Version[T], error) {
	view := m.view.Load()
	if c.ByLabel {
		c.Number, c.ByNumber = view.labels[c.Label]
	}
	var version *Version[T]
	if c.ByNumber {
		version = view.find(c.Number)
	} else if !c.ByLabel {
		version = view.latest()
	}
	if version == nil {
		return nil, NotFound(m.name, c)
	}
	version.users.Add(1)
	return version, nil
}

// Available reports whether some version is being served.
func (m *Model[T]) Available() bool { return len(m.view.Load().versions) > 0 }

// Status returns the state of each version that is known, from the highest.
func (m *Model[T]) Status() (all []*spb.ModelVersionStatus) {
	add := func(number int64, state spb.ModelVersionStatus_State, err error) {
		all = append(all, &spb.ModelVersionStatus{Version: number, State: state, Status: statusOf(err)})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	view := m.view.Load()
	for _, v := range view.versions {
		add(v.Number, spb.ModelVersionStatus_AVAILABLE, nil)
	}
	for number, r := range m.records {
		switch {
		case view.find(number) != nil:
		case r.users != nil && r.users.Load() > 0:
			add(number, spb.ModelVersionStatus_UNLOADING, nil)
		default:
			add(number, r.state, r.err)
		}
	}
	slices.SortFunc(all, func(a, b *spb.ModelVersionStatus) int { return cmp.Compare(b.Version, a.Version) })
	return all
}
