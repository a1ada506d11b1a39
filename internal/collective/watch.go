package collective

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tenon-ml/tenon/status"
)

// patience is how a task waits for others.
type patience struct {
	quiet   time.Duration // Before it asks whether they are alive, and between two such questions.
	silence time.Duration // For an answer, before it takes them for dead.
}

var usualPatience = patience{quiet: time.Second, silence: time.Minute}

// watch returns an error once what is waited for can't come.
type watch func(context.Context) error

// watching runs wait. If that takes long, it starts the watches, and the first to fail cancels wait with its error.
func (t *task) watching(ctx context.Context, wait func(context.Context) error, watches ...watch) error {
	if len(watches) == 0 {
		return wait(ctx)
	}
	ctx, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	running.Add(1)
	timer := time.AfterFunc(t.quiet, func() {
		defer running.Done()
		for _, watch := range watches {
			running.Go(func() {
				if err := watch(ctx); err != nil {
					stop(err)
				}
			})
		}
	})
	err := wait(ctx)
	if stop(nil); !timer.Stop() {
		running.Wait()
	}
	return err
}

// ask makes a call to another task, which ends with ctx or f, or if that task stops answering.
func (t *task) ask(ctx context.Context, f fate, task string, call func(context.Context) error) error {
	if t.Peers == nil {
		return t.errAlone(task)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(f.ctx, stop)()
	return t.watching(ctx, func(ctx context.Context) error {
		err := call(ctx)
		if err != nil && ctx.Err() != nil {
			return reason(ctx, f)
		}
		return err
	}, t.pulse(task))
}

// awaitMembers waits for something that some members bring about, and fails if they die or give the instance up.
func (t *task) awaitMembers(ctx context.Context, in *instance, done <-chan struct{}, members ...Member) error {
	var watches []watch
	for _, m := range members {
		if m.Task() != t.Task && t.Peers != nil {
			watches = append(watches, t.pulse(m.Task()), t.failure(in, m))
		}
	}
	return t.watching(ctx, func(ctx context.Context) error { return await(ctx, in.fate, done) }, watches...)
}

// pulse returns a watch that fails when a task stops answering, as a frozen one does with its connections open.
// A refusal is no failure: the task may be sending its last response. If it is dead, the calls to it end by themselves.
func (t *task) pulse(task string) watch {
	return func(ctx context.Context) error {
		for {
			if err := t.ping(ctx, task, t.silence); status.CodeOf(err) == status.DeadlineExceeded {
				return status.Errorf(status.Unavailable, "%s does not answer, after %v", task, t.silence)
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(t.quiet):
			}
		}
	}
}

// failure returns a watch that fails when an instance does on a member's task. The protocol has no message for that,
// but a request for a buffer that is never offered ends just then, on a real task too.
func (t *task) failure(in *instance, m Member) watch {
	return func(ctx context.Context) error {
		key := fmt.Sprintf("%d:%d:never:%d", in.group.key, in.key, rand.Uint64())
		return t.Peers.Take(ctx, m, t.member(""), key, nil)
	}
}

func (t *task) ping(ctx context.Context, task string, timeout time.Duration) error {
	switch {
	case task == t.Task:
		return nil
	case t.Peers == nil:
		return t.errAlone(task)
	case timeout > 0:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	return status.Annotate(t.Peers.Ping(ctx, task), "%s does not answer", task)
}

func (t *task) errAlone(task string) error {
	return invalidf("%s is in no cluster, so it can't reach %s", t.Task, task)
}
