package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// A caller waits while a task has this many requests unanswered, which bounds the memory that they hold.
const (
	mostRequests = 1024
	mostBulky    = 4
)

// queue streams requests to a task in order.
//
// A request that fails ends the stream, and the task never reads those behind it. So they are sent again on a new
// one, but for those that needed its results. Only if the stream itself broke is their fate unknown, and they fail too.
type queue struct {
	task         *task
	slots, bulky chan struct{}
	wake         chan struct{}

	mu           sync.Mutex
	sent, unsent []*request
	failure      error // The first since sync.
}

func (q *queue) init(t *task) {
	q.task, q.wake = t, make(chan struct{}, 1)
	q.slots, q.bulky = make(chan struct{}, mostRequests), make(chan struct{}, mostBulky)
}

// submit takes over r, which is settled sooner or later unless there is an error.
func (q *queue) submit(ctx context.Context, r *request) error {
	if r.slot = q.slots; r.bulky {
		r.slot = q.bulky
	}
	select {
	case r.slot <- struct{}{}:
	case <-ctx.Done():
		return status.Annotate(ctx.Err(), "waiting for %s to catch up", q.task.name)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if cause := context.Cause(q.task.life); cause != nil {
		<-r.slot
		return status.Annotate(cause, "%s", q.task.name)
	}
	for _, v := range r.inputs {
		v.holds.Add(1)
	}
	q.unsent = append(q.unsent, r)
	signal(q.wake)
	return nil
}

// drain waits until the requests so far are settled.
func (q *queue) drain(ctx context.Context) error {
	q.mu.Lock()
	open := slices.Concat(q.sent, q.unsent)
	q.mu.Unlock()
	for _, r := range slices.Backward(open) {
		select {
		case <-r.done:
		case <-ctx.Done():
			return status.Annotate(ctx.Err(), "waiting for %s", q.task.name)
		}
	}
	return nil
}

func (q *queue) sync(ctx context.Context) (err error) {
	if err := q.drain(ctx); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	err, q.failure = q.failure, nil
	return err
}

// settle needs the lock.
func (q *queue) settle(r *request, response *cpb.EnqueueResponse, err error) {
	r.settle(response, err)
	if <-r.slot; len(r.outputs) > 0 { // Any other has a caller who waits, and gets the error.
		q.failure = cmp.Or(q.failure, r.err)
	}
	for _, v := range r.inputs {
		v.Release()
	}
	r.inputs, r.outputs = nil, nil
}

// abandon fails all requests, once the task has ended and serve has returned.
func (q *queue) abandon() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.failAll(context.Cause(q.task.life))
}

func (q *queue) failAll(err error) {
	for _, r := range slices.Concat(q.sent, q.unsent) {
		q.settle(r, nil, r.blame(err))
	}
	q.sent, q.unsent = nil, nil
}

func (q *queue) serve() {
	for {
		select {
		case <-q.task.life.Done():
			return
		case <-q.wake:
		}
		opened, err := q.converse()
		if q.task.life.Err() != nil {
			return
		}
		q.mu.Lock()
		switch {
		case !opened || len(q.sent) > 0 && !answered(err):
			q.failAll(err)
		case len(q.sent) > 0:
			q.settle(q.sent[0], nil, q.sent[0].blame(err))
			q.sent, q.unsent = nil, slices.Concat(q.sent[1:], q.unsent)
		}
		if len(q.unsent) > 0 {
			signal(q.wake)
		}
		q.mu.Unlock()
	}
}

// answered reports whether an error can only be a task's answer. gRPC gives the other codes to a broken stream too.
func answered(err error) bool {
	return !slices.Contains([]status.Code{status.Unavailable, status.Cancelled, status.Internal, status.Unknown},
		status.CodeOf(err))
}

// converse sends requests on one stream, and returns why that has ended.
func (q *queue) converse() (opened bool, err error) {
	ctx, cancel := context.WithCancel(q.task.life)
	defer cancel()
	stream, err := q.task.peer.OpenStream(ctx)
	if err != nil {
		return false, err
	}
	ended := make(chan error, 1)
	go func() { ended <- q.listen(stream) }()
	for {
		for message := q.next(); message != nil; message = q.next() {
			if err := stream.Send(message); errors.Is(err, io.EOF) {
				return true, <-ended
			} else if err != nil {
				cancel()
				<-ended
				return true, status.Errorf(status.Internal, "a request could not be sent: %s", status.Message(err))
			}
		}
		select {
		case <-q.wake:
		case err := <-ended:
			return true, err
		}
	}
}

// next returns the message to send, or nil if there is none. It fails the requests whose inputs have failed.
func (q *queue) next() *cpb.EnqueueRequest {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.unsent) > 0 {
		r := q.unsent[0]
		q.unsent[0], q.unsent = nil, q.unsent[1:]
		if err := firstFailure(r.inputs); err != nil {
			q.settle(r, nil, err)
			continue
		}
		q.sent = append(q.sent, r)
		return q.task.message(r.items)
	}
	return nil
}

func (q *queue) listen(stream *rpc.Stream) error {
	for {
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		q.mu.Lock()
		if len(q.sent) == 0 {
			q.mu.Unlock()
			return status.Errorf(status.Internal, "the task has answered a request that was not made")
		}
		q.settle(q.sent[0], response, nil)
		q.sent[0], q.sent = nil, q.sent[1:]
		q.mu.Unlock()
	}
}
