package worker

import (
	"context"
	"sync"

	"github.com/tenon-ml/tenon/internal/dataflow"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/internal/resource"
)

// tenant is what an eager context and a session have in common: resources, and calls and steps that end with it.
type tenant struct {
	worker *Worker
	config dataflow.Config
	life   context.Context
	end    context.CancelCauseFunc

	mu    sync.Mutex
	steps map[int64]struct{}
}

func (w *Worker) newTenant(v *view, isolated bool) *tenant {
	env := ops.Env{
		Resources: &w.resources, Files: w.config.Files, Device: v.device, Collectives: &w.collectives,
		Limits: w.config.Limits, Print: func(text string) { w.config.Log.Info(text) },
	}
	if isolated {
		env.Resources = new(resource.Manager)
	}
	t := &tenant{worker: w, steps: map[int64]struct{}{}}
	t.config.Config = plan.Config{Env: env, Threads: w.config.Threads}.WithCompiler()
	t.life, t.end = context.WithCancelCause(context.Background())
	return t
}

// host runs a call that is to end with the tenant, and then to fail with the reason.
func (t *tenant) host(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()
	err := call(ctx)
	if cause := context.Cause(t.life); err != nil && cause != nil {
		return cause
	}
	return err
}

// step returns a step's rendezvous, which lasts until cleanup or evict.
func (t *tenant) step(id int64) *rendezvous.Local {
	t.mu.Lock()
	defer t.mu.Unlock()
	if cause := context.Cause(t.life); cause != nil {
		dead := rendezvous.New()
		dead.Abort(cause)
		return dead
	}
	t.steps[id] = struct{}{}
	return t.worker.steps.Step(id)
}

func (t *tenant) cleanup(step int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.steps, step)
	t.worker.steps.Cleanup(step)
}

// evict ends the tenant's calls and steps.
func (t *tenant) evict(cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end(cause)
	for step := range t.steps {
		t.worker.steps.Cleanup(step)
	}
	clear(t.steps)
}
