package worker

import (
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestViews(t *testing.T) {
	k, ctx := connect(t, 2)[0], t.Context()
	k.do(op(1, "Neg", nil, 2.0))
	_, err := rpc.UpdateContext.Call(ctx, k.peer, &cpb.UpdateContextRequest{ContextId: contextID, ContextViewId: 2})
	statustest.Want(t, err, status.InvalidArgument, "view 1")
	must(rpc.UpdateContext.Call(ctx, k.peer, &cpb.UpdateContextRequest{ContextId: contextID, ContextViewId: 1}))
	if got := len(k.context().view.Load().devices); got != 2 {
		t.Errorf("an update without a cluster left %d devices", got)
	}
	_, err = rpc.CreateContext.Call(ctx, k.peer, &cpb.CreateContextRequest{ContextId: contextID})
	statustest.Want(t, err, status.InvalidArgument, "view 0")
	for _, stale := range []*cpb.CloseContextRequest{{ContextId: contextID}, {ContextId: 5}} {
		must(rpc.CloseContext.Call(ctx, k.peer, stale))
	}
	got := must(rpc.KeepAlive.Call(ctx, k.peer, &cpb.KeepAliveRequest{ContextId: contextID}))
	if got.GetContextViewId() != 1 {
		t.Errorf("got %v", got)
	}
	k.want(k.handle(1, 0), -2)
}

func TestClosingAContextEndsItsCalls(t *testing.T) {
	k := connect(t, 1)[0]
	blocked := later(func() error { return k.fault(op(1, "_Recv", transferAttrs(k.key("never", k)))) })
	until(func() bool { return k.runs(1) })
	must(rpc.CloseContext.Call(t.Context(), k.peer, &cpb.CloseContextRequest{ContextId: contextID}))
	statustest.Want(t, blocked(), status.Aborted, "has been closed")
	statustest.Want(t, k.fault(op(2, "NoOp", nil)), status.Aborted, "no context 77")
	if k.steps.Len() != 0 {
		t.Error("the context's step is left")
	}
}

func TestOnlyAnIdleContextExpires(t *testing.T) {
	k := start(t, 1)[0]
	k.create(&cpb.CreateContextRequest{ContextId: contextID, KeepAliveSecs: 3600})
	attrs := transferAttrs(k.key("x", k))
	blocked := later(func() error { return k.fault(op(1, "_Recv", attrs)) })
	until(func() bool { return k.runs(1) })
	k.expire(k.context(), time.Millisecond)
	time.Sleep(5 * time.Millisecond)
	k.mu.Lock()
	k.contexts[contextID].expiry.Reset(time.Hour)
	k.mu.Unlock()
	k.do(op(2, "_Send", attrs, 1.0))
	statustest.Want(t, blocked(), status.OK)

	k.create(&cpb.CreateContextRequest{ContextId: contextID, KeepAliveSecs: 1})
	until(func() bool { return k.context() == nil })
	statustest.Want(t, k.fault(op(2, "NoOp", nil)), status.Aborted, "expired")
}

func TestNamedResourcesOutliveAContextUnlessItIsIsolated(t *testing.T) {
	k := connect(t, 1)[0]
	k.do(variable(1, "shared"), op(2, "AssignVariableOp", nil, k.resource(1), 4.0))
	k.create(&cpb.CreateContextRequest{ContextId: contextID})
	k.do(variable(1, "shared"), read(2, k.resource(1)))
	k.want(k.handle(2, 0), 4)
	isolated := &pb.ServerDef{DefaultSessionConfig: &pb.ConfigProto{IsolateSessionState: true}}
	k.create(&cpb.CreateContextRequest{ContextId: contextID, ServerDef: isolated})
	statustest.Want(t, k.fault(variable(1, "shared"), read(2, k.resource(1))), status.FailedPrecondition)
}

func TestAClientMayNameTheTask(t *testing.T) {
	k := start(t, 1)[0]
	k.create(&cpb.CreateContextRequest{ContextId: contextID, ServerDef: &pb.ServerDef{JobName: "far", TaskIndex: 3}})
	k.do(item(`operation { name: "NoOp" device: "/job:far/task:3" }`))
	err := k.fault(item(`operation { name: "NoOp" device: "/job:worker" }`))
	statustest.Want(t, err, status.InvalidArgument, "/job:far/replica:0/task:3/device:CPU:0")
}
