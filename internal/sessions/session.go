package sessions

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/status"
)

// Session is a graph with state. It is safe for concurrent use.
type Session struct {
	graph   *graphdef.Graph
	runtime Runtime
	timeout int64 // In milliseconds, for a run that gives none.
	life    context.Context
	end     context.CancelFunc
	close   sync.Once
	running sync.WaitGroup

	// updating holds a token while the runtime is given the graph.
	updating chan struct{}
	nodes    int // How many it has been given.
	size     int // The graph's at that time, or -1.
	edits    atomic.Uint64
	manual   atomic.Bool // Only Extend updates it.

	mu     sync.RWMutex
	closed bool
	steps  map[string]*prepared
}

// New returns a session on a graph.
func New(g *graphdef.Graph, o Options) (*Session, error) {
	return newSession(g, o, sandbox.New(nil, "", o.Folders))
}

func newSession(g *graphdef.Graph, o Options, files ops.Files) (_ *Session, err error) {
	if g == nil {
		return nil, ops.Invalidf("a session needs a graph")
	}
	s := &Session{
		graph: g, timeout: o.Config.GetOperationTimeoutInMs(), updating: make(chan struct{}, 1), size: -1,
		steps: map[string]*prepared{},
	}
	if o.Connect != nil {
		s.runtime = o.Connect(o.Config)
	} else if s.runtime, err = newLocal(o, files); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// Graph returns the session's graph.
func (s *Session) Graph() *graphdef.Graph { return s.graph }

// IsLocal reports whether the session's state is in this process.
func (s *Session) IsLocal() bool {
	_, is := s.runtime.(*local)
	return is
}

func errClosed() error { return status.Errorf(status.Cancelled, "the session has been closed") }

// do calls work with a context that also ends with the session, and after a time in milliseconds unless that is 0.
func (s *Session) do(ctx context.Context, timeout int64, work func(ctx context.Context) error) (err error) {
	s.mu.RLock()
	closed := s.closed
	if !closed {
		s.running.Add(1)
	}
	if s.mu.RUnlock(); closed {
		return errClosed()
	}
	defer s.running.Done()
	defer ops.Recover(&err)
	var cancel context.CancelFunc
	if ctx == context.Background() { // Most runs are spared a context of their own.
		ctx = s.life
	} else {
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
	}
	if timeout = cmp.Or(timeout, s.timeout); timeout > 0 && timeout < math.MaxInt64/int64(time.Millisecond) {
		ctx, cancel = context.WithTimeout(ctx, time.Duration(timeout)*time.Millisecond)
		defer cancel()
	}
	if err = status.Annotate(ctx.Err(), "the run was stopped"); err == nil {
		err = work(ctx)
	}
	if err != nil && s.life.Err() != nil && status.CodeOf(err) == status.Cancelled {
		return errClosed()
	}
	return err
}

// update gives the runtime the graph if that has changed, and returns how many nodes the runtime has.
func (s *Session) update(ctx context.Context, asked bool) (int, error) {
	select {
	case s.updating <- struct{}{}:
		defer func() { <-s.updating }()
	case <-ctx.Done():
		return 0, status.Annotate(ctx.Err(), "the run was stopped")
	}
	edits := s.graph.Edits()
	if !asked && (s.manual.Load() || edits == s.edits.Load() && s.size == s.graph.Size()) {
		return s.nodes, nil
	}
	def := s.graph.Def()
	if err := s.runtime.Update(ctx, def); err != nil {
		return 0, err
	}
	s.nodes = len(def.GetNode())
	if s.size = s.nodes + len(def.GetLibrary().GetFunction()); edits != s.edits.Load() {
		s.mu.Lock()
		defer s.mu.Unlock()
		clear(s.steps)
		s.edits.Store(edits)
	}
	return s.nodes, nil
}

// Extend takes in the graph as it is now. Runs then no longer do so by themselves.
func (s *Session) Extend(ctx context.Context) error {
	return s.do(ctx, 0, func(ctx context.Context) error {
		_, err := s.update(ctx, true)
		if err == nil {
			s.manual.Store(true)
		}
		return err
	})
}

// Devices returns the devices that nodes can run on. They must not be modified.
func (s *Session) Devices(ctx context.Context) (devices []*pb.DeviceAttributes, err error) {
	err = s.do(ctx, 0, func(ctx context.Context) error {
		if _, err = s.update(ctx, false); err == nil {
			devices, err = s.runtime.Devices(ctx)
		}
		return err
	})
	return devices, err
}

// Close cancels the runs in progress, waits for them, and drops the state. Later calls do nothing.
func (s *Session) Close() (err error) {
	s.close.Do(func() {
		s.mu.Lock()
		s.closed = true
		s.mu.Unlock()
		s.end()
		s.running.Wait()
		s.steps, err = nil, s.runtime.Close()
	})
	return err
}
