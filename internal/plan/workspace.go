package plan

import (
	"context"
	"runtime"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/status"
)

// workspace is the memory and the threads of one run at a time. All its frames share them.
type workspace struct {
	env   ops.Env
	team  *pool.Team
	arena []byte
	homes []*dense.Buffer
	slack int // How many runs in a row have needed little of that memory.

	edition *edition // What the frames belong to.
	frames  recent[*frame]
}

// frame returns p set up in w.
func (w *workspace) frame(p *plan, digest uint64) *frame {
	if p.arenaSize > len(w.arena) {
		w.frames = recent[*frame]{} // They point into the old arena.
		w.arena = dense.AlignedBytes(max(p.arenaSize, len(w.arena)+len(w.arena)/4))
		dense.PreferHugePages(w.arena)
	}
	for len(w.homes) < p.homes {
		w.homes = append(w.homes, new(dense.Buffer))
	}
	f := newFrame(p, w)
	w.frames.add(digest, f)
	return f
}

// A workspace of this many bytes is dropped after so many runs in a row that need less than a quarter of it.
const (
	leastOversize = 16 << 20
	mostSlack     = 256
)

// weigh compares what a run has used with what w holds.
func (w *workspace) weigh(used int) {
	held := len(w.arena)
	for _, home := range w.homes {
		held += home.Size()
	}
	if w.slack++; held < leastOversize || used >= held/4 {
		w.slack = 0
	}
	if len(w.homes) > 0 && held > w.env.Limits.MaxMemory() { // Different runs have each grown other buffers.
		w.slack = mostSlack
	}
}

func (w *workspace) stopped() error {
	if !w.team.Stopped() {
		return nil
	}
	return stopped(w.env.Context)
}

func stopped(ctx context.Context) error { return status.Annotate(ctx.Err(), "the run was stopped") }

// workspaces keeps as many idle ones as can run at once, and leaves any more to the collector.
type workspaces struct {
	mu       sync.Mutex
	idle     []*workspace
	most     int
	overflow sync.Pool
}

// take returns nil if there is none.
func (s *workspaces) take() *workspace {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.idle) - 1
	if last < 0 {
		w, _ := s.overflow.Get().(*workspace)
		return w
	}
	w := s.idle[last]
	s.idle[last], s.idle = nil, s.idle[:last]
	return w
}

func (s *workspaces) give(w *workspace) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.most == 0 {
		s.most = runtime.GOMAXPROCS(0)
	}
	switch {
	case w.slack >= mostSlack:
		s.idle = nil // The others are likely to date from the same large calls.
	case len(s.idle) < s.most:
		s.idle = append(s.idle, w)
	default:
		s.overflow.Put(w)
	}
}
