package remote

import (
	"context"
	"errors"
	"io"

	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
)

// A request that runs apart from the queue holds up nothing there, and ends with its caller's context.
//
// There are two ways to send one, because of how TensorFlow serves them. A plain call takes a thread from the pool that
// also runs the ops, so as many at once as the task has cores are a deadlock. All streams share one other thread, so a
// request there must not wait for a later one. Tenon's workers have neither limit.
type route func(t *task, ctx context.Context, message *cpb.EnqueueRequest) (*cpb.EnqueueResponse, error)

func routeFor(mayBlock bool) route {
	if mayBlock {
		return (*task).byCall
	}
	return (*task).byLane
}

// runApart begins once the requests so far are done, on r's task and on those of its inputs. The caller must hold those
// inputs meanwhile.
func (r *request) runApart(ctx context.Context, by route) error {
	t := r.on.task
	err := t.queue.drain(ctx)
	for i := 0; i < len(r.inputs) && err == nil; i++ {
		if at := r.inputs[i].at.task; at != t {
			err = at.queue.drain(ctx)
		}
	}
	if err != nil {
		return err
	}
	if err := firstFailure(r.inputs); err != nil {
		return err
	}
	response, err := by(t, ctx, t.message(r.items))
	if cause := context.Cause(t.life); err != nil && cause != nil {
		err = cause
	}
	r.settle(response, r.blame(err))
	r.inputs = nil
	return r.err
}

func (t *task) message(items []*cpb.QueueItem) *cpb.EnqueueRequest {
	return &cpb.EnqueueRequest{ContextId: t.client.id, Queue: items}
}

func (t *task) byCall(ctx context.Context, message *cpb.EnqueueRequest) (*cpb.EnqueueResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()
	return rpc.Enqueue.Call(ctx, t.peer, message)
}

// lane is a stream for one request at a time. It is used again, since TensorFlow keeps a thread for each.
type lane struct {
	stream *rpc.Stream
	close  context.CancelFunc
}

const mostIdleLanes = 32

func (t *task) byLane(ctx context.Context, message *cpb.EnqueueRequest) (*cpb.EnqueueResponse, error) {
	for {
		var l lane
		select {
		case l = <-t.lanes:
		default:
		}
		reused := l.stream != nil
		response, sent, err := t.exchange(ctx, l, message)
		if err != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if sent || !reused { // Otherwise its connection had ended while it was idle.
			return response, err
		}
	}
}

// exchange opens l unless it is open, and takes it over.
func (t *task) exchange(ctx context.Context, l lane, message *cpb.EnqueueRequest) (
	response *cpb.EnqueueResponse, sent bool, err error,
) {
	var life context.Context
	if l.stream == nil {
		life, l.close = context.WithCancel(t.life)
	}
	spare := context.AfterFunc(ctx, l.close)
	if l.stream == nil {
		l.stream, err = t.peer.OpenStream(life)
	}
	if err == nil {
		err = l.stream.Send(message)
	}
	if sent = err == nil; sent || errors.Is(err, io.EOF) {
		response, err = l.stream.Recv()
	}
	if spare() && err == nil {
		select {
		case t.lanes <- l:
			return response, sent, nil
		default:
		}
	}
	l.close()
	return response, sent, err
}
