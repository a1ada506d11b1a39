package plan

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tenon-ml/tenon/internal/compile"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/telemetry"
)

// Config is what a function runs in.
type Config struct {
	Env     ops.Env // Each run supplies the context.
	Threads int     // Zero means GOMAXPROCS.
	Off     []string
	// Blocks says that a run mostly waits, and so must not keep others from using its core.
	Blocks bool
}

// Function is a graph that is ready to run. It is safe for concurrent use.
type Function struct {
	config  Config
	graph   *ir.Graph
	handles []compile.Handle
	writes  compile.Writes

	workspaces workspaces
	current    atomic.Pointer[edition]
	compiling  chan struct{}              // Holds a token during a compilation.
	changes    map[*resource.Variable]int // How often each has put an edition out of date.
}

// edition is the function compiled for the values that its variables had at one time.
type edition struct {
	freezer compile.Freezer
	graph   *ir.Graph
	plans   recent[*plan]
}

// A variable that has changed this often is read at each run, rather than compiled in again.
const volatileAfter = 2

// NewFunction takes over an imported graph, and creates the resources that it names.
func NewFunction(ctx context.Context, g *ir.Graph, config Config) (*Function, error) {
	config = config.WithCompiler()
	env := config.Env
	env.Context = ctx
	handles, err := compile.ResolveHandles(g, compile.Options{Env: &env, Team: pool.NewTeam(1)})
	if err != nil {
		return nil, err
	}
	return &Function{
		config: config, graph: g, handles: handles, writes: compile.WritesOf(g), changes: map[*resource.Variable]int{},
		compiling: make(chan struct{}, 1),
	}, nil
}

// Handles returns the resources that the function uses.
func (f *Function) Handles() []compile.Handle { return f.handles }

// Writes reports whether a run may change a resource.
func (f *Function) Writes() bool { return f.writes.Any() }

// Observer is told of each kernel that a run has run.
type Observer func(n *ir.Node, start time.Time, took time.Duration)

type observerKey struct{}

// Observe returns a context whose runs call observe.
func Observe(ctx context.Context, observe Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, observe)
}

// ObserverOf returns the observer of a context, or nil.
func ObserverOf(ctx context.Context) Observer {
	observe, _ := ctx.Value(observerKey{}).(Observer)
	return observe
}

// Run fills results, which has an element for each output, with Heap tensors that nothing else refers to. The inputs
// must have the graph's dtypes, and are only read, during the call.
func (f *Function) Run(ctx context.Context, inputs, results []*dense.Tensor) (err error) {
	w := f.workspaces.take()
	if w == nil {
		w = &workspace{env: f.config.Env, team: pool.NewTeam(f.config.Threads)}
		w.team.Waits = f.config.Blocks
	}
	w.env.Context = ctx
	w.team.Begin(ctx.Done())
	defer func() {
		w.team.End()
		w.env.Context = nil
		f.workspaces.give(w)
	}()
	defer ops.Recover(&err)
	frame, err := f.frame(w, inputs)
	if err != nil {
		return err
	}
	return frame.run(w, inputs, results, ObserverOf(ctx))
}

func (f *Function) frame(w *workspace, inputs []*dense.Tensor) (*frame, error) {
	digest := digestOf(inputs)
	if e := w.edition; e != nil && e == f.current.Load() && e.freezer.Changed() == nil {
		for i := w.frames.next(0, digest); i >= 0; i = w.frames.next(i+1, digest) {
			if frame := w.frames.items[i]; frame.fits(inputs) {
				return frame, nil
			}
		}
	}
	p, err := f.plan(w, inputs, digest)
	if err != nil {
		return nil, err
	}
	if err := w.env.Limits.CheckMemory("the run's tensors together", p.footprint); err != nil {
		return nil, err
	}
	w.team.Meter.Begin() // What was folded is the plan's.
	return w.frame(p, digest), nil
}

// plan finds or makes the plan for the inputs, and moves w to its edition.
func (f *Function) plan(w *workspace, inputs []*dense.Tensor, digest uint64) (*plan, error) {
	select {
	case f.compiling <- struct{}{}:
		defer func() { <-f.compiling }()
	case <-w.env.Context.Done():
		return nil, stopped(w.env.Context)
	}
	start := time.Now()
	options := compile.Options{Env: &w.env, Team: w.team, Off: f.config.Off}
	e := f.current.Load()
	if e != nil {
		for _, v := range e.freezer.Changed() {
			f.changes[v]++
			f.current.Store(nil)
		}
	}
	if e = f.current.Load(); e == nil {
		e = &edition{freezer: compile.Freezer{Accept: f.isSteady}}
		e.graph = compile.Generalize(f.graph, &e.freezer, options)
		if err := w.stopped(); err != nil {
			return nil, err // Folding was cut short.
		}
		f.current.Store(e)
	}
	if w.edition != e {
		w.edition, w.frames = e, recent[*frame]{}
	}
	for i := e.plans.next(0, digest); i >= 0; i = e.plans.next(i+1, digest) {
		if p := e.plans.items[i]; p.fits(inputs) {
			return p, nil
		}
	}
	infos := make([]ops.Info, len(inputs))
	for i, t := range inputs {
		infos[i] = ops.Info{DType: t.DType(), Shape: t.Shape()}
	}
	g := compile.Specialize(e.graph, infos, options)
	if err := w.stopped(); err != nil {
		return nil, err
	}
	p := newPlan(g, f.config.Off)
	e.plans.add(digest, p)
	telemetry.Compiled(start)
	return p, w.stopped()
}

func (f *Function) isSteady(v *resource.Variable) bool {
	return !f.writes.Includes(v) && f.changes[v] < volatileAfter
}
