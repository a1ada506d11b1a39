package gradients

import (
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
	scope      *eager.Scope // Where its gradients are computed, which it doesn't record.
	persistent bool

	mu      sync.Mutex
	spent   bool
	nodes   []*engine.Node
	watched map[*engine.Handle]bool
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
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.spent && differentiable(core(h)) {
		t.watched[core(h)] = true
	}
}

// Watches implements engine.Recorder.
func (t *Tape) Watches(inputs []*engine.Handle) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.spent && slices.ContainsFunc(inputs, func(h *engine.Handle) bool {
		return t.watched[h] || t.blocks[h.Producer()] || h.DType() == dense.Resource && differentiable(h)
	})
}

// Record implements engine.Recorder.
func (t *Tape) Record(n *engine.Node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spent || n.Op != nil && !slices.ContainsFunc(n.Outputs, differentiable) {
		return
	}
	if t.nodes = append(t.nodes, n); n.Op == nil {
		t.blocks[n] = true
	}
	for _, h := range n.Outputs {
		if differentiable(h) {
			t.watched[h] = true
		}
	}
}

// Gradient returns the gradient of each source, or nil if no target depends on it. A nil seed is ones.
func (t *Tape) Gradient(targets, seeds, sources []*eager.Handle) ([]*eager.Handle, error) {
	from, to := engine.Convert[engine.Handle](targets), engine.Convert[engine.Handle](sources)
	for _, h := range slices.Concat(from, to) {
		if err := h.Fault(); err != nil {
			return nil, err
		}
	}
	seeds = slices.Clone(seeds)
	for i, h := range from {
		switch {
		case !differentiable(h):
			return nil, ops.Invalidf("a target is %v, and only floats and complex numbers have gradients", h.DType())
		case seeds[i] == nil:
			seeds[i] = filledLike(t.scope, targets[i], 1, "OnesLike")
		}
		if err := checkGradient(core(seeds[i]), h); err != nil {
			return nil, err
		}
	}
	t.mu.Lock()
	nodes, spent := t.nodes, t.spent
	if !t.persistent {
		t.spent, t.nodes, t.watched, t.blocks = true, nil, nil, nil
	}
	t.mu.Unlock()
	if spent {
		return nil, status.Errorf(status.FailedPrecondition, "the tape has given its gradients; only a persistent one does so twice")
	}
	return backward(newPass(t.scope), nodes, !t.persistent, from, seeds, to)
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
