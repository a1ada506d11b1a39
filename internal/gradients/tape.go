package gradients

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Tape keeps the ops that depend on a variable or on a watched handle. It is safe for concurrent use.
type Tape struct {
	persistent bool

	mu      sync.Mutex
	scope   *eager.Scope // Where its gradients are computed, which it doesn't record. Nil once it is spent.
	nodes   []*engine.Node
	watched map[*engine.Handle]bool
	held    []*engine.Handle // The nodes' counted handles, which it has retained.
	// A traced loop or branch gets more outputs when it is differentiated, so those are known by their node.
	blocks map[*engine.Node]bool
}

// NewTape returns a tape, and a scope like s that it records.
func NewTape(s *eager.Scope, persistent bool) (*eager.Scope, *Tape) {
	t := &Tape{scope: s, persistent: persistent, watched: map[*engine.Handle]bool{}, blocks: map[*engine.Node]bool{}}
	return (*eager.Scope)((*engine.Scope)(s).WithRecorder(t)), t
}

// Watch makes the tape record what is computed from h.
func (t *Tape) Watch(h *eager.Handle) {
	whole := core(h).Whole()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.scope != nil && differentiable(whole) {
		t.watched[whole] = true
	}
}

// Watches implements engine.Recorder.
func (t *Tape) Watches(inputs []*engine.Handle) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.scope != nil && slices.ContainsFunc(inputs, t.follows)
}

func (t *Tape) follows(h *engine.Handle) bool {
	return t.watched[h] || t.blocks[h.Producer()] || h.DType() == dense.Resource && differentiable(h)
}

// Record implements engine.Recorder.
func (t *Tape) Record(n *engine.Node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.scope == nil || n.Op != nil && !slices.ContainsFunc(n.Outputs, differentiable) {
		return
	}
	if t.nodes = append(t.nodes, n); n.Op == nil {
		t.blocks[n] = true
	}
	t.retain(n.Inputs)
	t.retain(n.Outputs)
	for _, h := range n.Outputs {
		if differentiable(h) {
			t.watched[h] = true
		}
	}
}

func (t *Tape) retain(handles []*engine.Handle) {
	for _, h := range handles {
		if h.Counted() && h.Retain() {
			t.held = append(t.held, h)
		}
	}
}

// letGo releases the handles of a tape that is spent, but for those that have become gradients.
func (t *Tape) letGo(gradients []*eager.Handle) {
	t.mu.Lock()
	held := t.held
	t.held = nil
	t.mu.Unlock()
	for _, h := range held {
		if !slices.Contains(gradients, (*eager.Handle)(h)) {
			h.Release()
		}
	}
}

// Spent implements engine.Recorder.
func (t *Tape) Spent() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.scope == nil
}

// Gradient returns the gradient of each source, or nil if no target depends on it. A nil seed is ones.
func (t *Tape) Gradient(targets, seeds, sources []*eager.Handle) ([]*eager.Handle, error) {
	t.mu.Lock()
	s := t.scope
	t.mu.Unlock()
	if s == nil {
		return nil, errSpent()
	}
	from, to := engine.Convert[engine.Handle](targets), engine.Convert[engine.Handle](sources)
	if err := cmp.Or((*engine.Scope)(s).Admit(from), (*engine.Scope)(s).Admit(to)); err != nil {
		return nil, err
	}
	for i, h := range to {
		if h.DType() == dense.Resource && h.Variable() == nil {
			return nil, ops.Invalidf("source %d is a resource, and not a variable that was made outside any trace", i)
		}
	}
	seeds, err := fillSeeds(s, from, seeds)
	if err != nil {
		return nil, err
	}
	nodes, unwatched, err := t.take(to)
	if err != nil {
		return nil, err
	}
	// An op is also recorded for its other inputs' sake, so the nodes have only some of an unwatched source's uses.
	followed := slices.Clone(to)
	for _, i := range unwatched {
		followed[i] = nil
	}
	results, err := backward(newPass(s), nodes, !t.persistent, from, seeds, followed)
	if !t.persistent {
		t.letGo(results)
	}
	if err != nil || unwatched == nil {
		return results, err
	}
	own, err := backward(s, nil, false, from, seeds, pick(to, unwatched))
	for i, g := range own {
		results[unwatched[i]] = g
	}
	return results, err
}

func errSpent() error {
	return status.Errorf(status.FailedPrecondition,
		"a tape comes from Record, and gives its gradients once; only a persistent one does so twice")
}

func fillSeeds(s *eager.Scope, targets []*engine.Handle, seeds []*eager.Handle) ([]*eager.Handle, error) {
	seeds = slices.Clone(seeds)
	for i, h := range targets {
		switch {
		case !differentiable(h):
			return nil, ops.Invalidf("a target is %v, and only floats and complex numbers have gradients", h.DType())
		case seeds[i] == nil:
			seeds[i] = filledLike(beside(s, h), (*eager.Handle)(h), 1, "OnesLike")
		}
		if err := checkGradient(core(seeds[i]), h); err != nil {
			return nil, err
		}
	}
	return seeds, nil
}

// beside returns s on the device of a handle, if it is known to be on another than the first CPU.
func beside(s *eager.Scope, h *engine.Handle) *eager.Scope {
	if name := h.Whereabouts(); name != "" {
		return s.On("").On(name)
	}
	return s
}

// take returns the nodes, and the positions of the sources that are not watched. Only a persistent tape keeps them.
func (t *Tape) take(sources []*engine.Handle) (nodes []*engine.Node, unwatched []int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.scope == nil {
		return nil, nil, errSpent()
	}
	nodes, unwatched = t.nodes, positions(len(sources), func(i int) bool { return !t.follows(sources[i]) })
	if !t.persistent {
		t.scope, t.nodes, t.watched, t.blocks = nil, nil, nil, nil
	}
	return nodes, unwatched, nil
}

// WithRule returns handles with the values of outputs, whose gradients reach inputs through rule and nothing else.
// The rule's Call has the outputs and the inputs, in that order, as both its In and its Out.
func WithRule(s *eager.Scope, outputs, inputs []*eager.Handle, rule Rule) []*eager.Handle {
	all := engine.Convert[engine.Handle](slices.Concat(outputs, inputs))
	o, err := engine.InferOperation("IdentityN", nil, all)
	if err != nil {
		return slices.Repeat([]*eager.Handle{eager.Poison(err)}, len(outputs))
	}
	return engine.Convert[eager.Handle]((*engine.Scope)(s).ApplyWithRule(o, all, rule)[:len(outputs)])
}
