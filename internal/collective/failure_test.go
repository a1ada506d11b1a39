package collective

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// layouts have three members, in one process and in three.
var layouts = [][]int{{3}, {1, 1, 1}}

func wantAll(t *testing.T, errs []error, code status.Code, parts ...string) {
	t.Helper()
	for _, err := range errs {
		statustest.Want(t, err, code, parts...)
	}
}

func TestMembersThatDifferAllFail(t *testing.T) {
	for _, c := range []struct {
		change    func(op *Op)
		complaint string
	}{
		{func(op *Op) { op.In, op.Out = dense.Vector[float32](1), dense.Vector[float32](0) }, "float32 [1]"},
		{func(op *Op) { op.Out = op.Out.Reshaped(dense.Shape{10, 10}) }, "[10,10]"},
		{func(op *Op) {
			op.In, op.Out = op.In.Bitcast(dense.Int32, op.In.Shape()), op.Out.Bitcast(dense.Int32, op.In.Shape())
		},
			"int32"},
		{func(op *Op) { op.Merge = Max }, "by Max"},
		{func(op *Op) { op.Divide = true }, "and Div"},
		{func(op *Op) { op.Subdivisions = []int{0, 1} }, "subdivisions [0 1]"},
		{func(op *Op) { op.Kind = Broadcast }, "broadcast to"},
		{func(op *Op) { op.Group.Size = 4 }, "group 7 the size"},
	} {
		for _, layout := range layouts {
			for odd := range 3 {
				n := newNetwork(layout...)
				wantAll(t, n.each(func(d device) error {
					op := n.op(d, Reduce, 1, 100)
					if d.rank == odd {
						c.change(op)
					}
					return d.Run(t.Context(), op)
				}), status.InvalidArgument, c.complaint)
				n.reduceAll(t, 8, 1)
			}
		}
	}
}

func TestABroadcastNeedsOneSource(t *testing.T) {
	for _, layout := range layouts {
		n := newNetwork(layout...)
		wantAll(t, n.each(func(d device) error { return d.Run(t.Context(), n.broadcast(d, 1, 1, -1)) }),
			status.InvalidArgument, "none sends")
		wantAll(t, n.each(func(d device) error { return d.Run(t.Context(), n.broadcast(d, 2, 1, d.rank)) }),
			status.InvalidArgument, "only one may")
		n.succeed(t, func(d device) error { return d.Run(t.Context(), n.broadcast(d, 3, 1, 0)) })
		wantAll(t, n.each(func(d device) error { return d.Run(t.Context(), n.broadcast(d, 3, 1, 1)) })[:2],
			status.InvalidArgument, "as the sender")
	}
}

func TestKeysKeepTheirMeaning(t *testing.T) {
	n := newNetwork(1, 1)
	n.reduceAll(t, 7, 1)
	wantAll(t, n.each(func(d device) error { return d.Run(t.Context(), n.op(d, Reduce, 1, 100+d.rank)) }),
		status.InvalidArgument, "use another instance key")
	stranger := device{n.devices[1].node, "/device:CPU:1", 0}
	statustest.Want(t, stranger.Run(t.Context(), n.op(stranger, Reduce, 2, 1)), status.InvalidArgument, "not among")
	n.reduceAll(t, 7, 3)

	n.devices[1] = n.devices[0]
	wantAll(t, n.each(func(d device) error { return d.Run(t.Context(), n.op(d, Reduce, 4, 100)) }),
		status.InvalidArgument, "running it already")
}

func TestAnAbsentMemberTimesTheOthersOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, layout := range layouts {
			n := newNetwork(layout...)
			without := func(instance int32) []error {
				return n.each(func(d device) error {
					op := n.op(d, Reduce, instance, 100)
					if d.rank == 2 {
						return nil
					}
					op.Timeout = 10 * time.Millisecond
					return d.Run(t.Context(), op)
				})[:2]
			}
			wantAll(t, without(1), status.DeadlineExceeded, "gave up after 10ms")
			late := n.devices[2]
			statustest.Want(t, late.Run(t.Context(), n.op(late, Reduce, 1, 100)), status.DeadlineExceeded, "gave up")
			n.reduceAll(t, 7, 2)
			wantAll(t, without(3), status.DeadlineExceeded, "gave up")
			n.reduceAll(t, 7, 4)
		}
	})
}

// everyKind calls test with a formed group of three, for each kind of op and each choice of a member.
func everyKind(t *testing.T, layout []int, test func(n *network, odd device, op func(d device) *Op)) {
	for _, kind := range []Kind{Reduce, Gather, Broadcast, AllToAll} {
		for odd := range 3 {
			n := newNetwork(layout...)
			n.reduceAll(t, 7, 0)
			test(n, n.devices[odd], func(d device) *Op {
				if kind == Broadcast {
					return n.broadcast(d, 1, 99, 1)
				}
				return n.op(d, kind, 1, 99)
			})
		}
	}
}

// others runs an op on all devices but one, which does something else once they have begun. It returns their errors.
func (n *network) others(odd device, op func(d device) *Op, instead func()) []error {
	errs := n.each(func(d device) error {
		if d.rank != odd.rank {
			return d.Run(context.Background(), op(d))
		}
		time.Sleep(2 * time.Millisecond) // Either order must give the same errors.
		instead()
		return nil
	})
	return append(errs[:odd.rank], errs[odd.rank+1:]...)
}

func TestACancelledMemberEndsTheOthers(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, layout := range layouts {
		everyKind(t, layout, func(n *network, odd device, op func(d device) *Op) {
			wantAll(t, n.others(odd, op, func() { statustest.Want(t, odd.Run(ctx, op(odd)), status.Cancelled) }),
				status.Cancelled, "was stopped")
			n.reduceAll(t, 7, 2)
		})
	}
}

func TestCancellingFreesAWaitingMember(t *testing.T) {
	n := newNetwork(1, 1)
	for _, d := range n.devices {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		op := n.op(d, Reduce, 1, 1)
		op.Group.Key += int32(d.rank)
		statustest.Want(t, d.Run(ctx, op), status.Cancelled)
	}
	n.reduceAll(t, 9, 1)
}

func TestAKilledOrFrozenTaskEndsTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		everyKind(t, layouts[1], func(n *network, odd device, op func(d device) *Op) {
			wantAll(t, n.others(odd, op, odd.kill), status.Unavailable)
		})
		everyKind(t, layouts[1], func(n *network, odd device, op func(d device) *Op) {
			for _, node := range n.nodes {
				node.task().silence = 5 * time.Millisecond
			}
			wantAll(t, n.others(odd, op, func() { odd.awake.fail(nil) }), status.Unavailable, "does not answer")
		})
	})
}

func TestAbortEndsRunningAndLaterCalls(t *testing.T) {
	why := status.Errorf(status.DataLoss, "a peer is gone")
	for _, layout := range layouts {
		everyKind(t, layout, func(n *network, odd device, op func(d device) *Op) {
			wantAll(t, n.others(odd, op, func() { odd.Abort(why) }), status.DataLoss, "a peer is gone")
			alone := n.op(odd, Reduce, 5, 1)
			alone.Group = Group{9, 1}
			statustest.Want(t, odd.Run(t.Context(), alone), status.DataLoss, "a peer is gone")
			odd.Connect(Cluster{})
			if err := odd.Run(t.Context(), alone); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAFailureInOrderEndsTheGroup(t *testing.T) {
	n := newNetwork(1, 1, 1)
	for round := range 2 {
		wantAll(t, n.each(func(d device) error {
			op := n.op(d, Reduce, 0, 100+d.rank*(1-round))
			op.InOrder = true
			return d.Run(t.Context(), op)
		}), status.InvalidArgument, "differ")
	}
	n.reduceAll(t, 8, 1)
}

func TestARestartedTaskNeedsANewGroup(t *testing.T) {
	for restarted := range 2 {
		n := newNetwork(1, 1)
		n.reduceAll(t, 7, 1)
		n.devices[restarted].node = n.start(restarted, 2)
		for _, instance := range []int32{1, 2} {
			follower := n.devices[1]
			err := follower.Run(t.Context(), n.op(follower, Reduce, instance, 100))
			statustest.Want(t, err, status.FailedPrecondition, "restarted")
		}
		n.reduceAll(t, 8, 1)
	}
}

func TestCheckHealth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(1, 1, 1)
		check := func(task int) error { return n.devices[0].CheckHealth(t.Context(), taskName(task), time.Millisecond) }
		for task := range 3 {
			if err := check(task); err != nil {
				t.Error(err)
			}
		}
		n.devices[1].kill()
		n.devices[2].awake.fail(nil)
		statustest.Want(t, check(1), status.Unavailable, "task:1")
		statustest.Want(t, check(2), status.DeadlineExceeded, "task:2")
		statustest.Want(t, new(Runtime).CheckHealth(t.Context(), taskName(1), 0), status.InvalidArgument, "no cluster")
	})
}

func TestBadRequestsOfPeers(t *testing.T) {
	n := newNetwork(1, 1)
	leader, follower, ctx := n.devices[0], n.devices[1], t.Context()
	me := leader.task().member("")
	_, err := follower.CompleteGroup(ctx, Group{7, 2}, me)
	statustest.Want(t, err, status.InvalidArgument, "one leader")
	_, err = leader.CompleteGroup(ctx, Group{7, -1}, me)
	statustest.Want(t, err, status.InvalidArgument, "positive")
	for _, key := range []string{"", "7", "7:x", "7:99999999999:0"} {
		statustest.Want(t, leader.Take(ctx, me, key, 0, nil), status.InvalidArgument, "buffer key")
	}

	n.reduceAll(t, 7, 0)
	done := make(chan error)
	go func() { done <- leader.Run(ctx, n.op(leader, Gather, 1, 2)) }()
	statustest.Want(t, leader.Take(ctx, me, "7:1:0:0:0:0:0", 4, nil), status.InvalidArgument, "offers 8 bytes")
	statustest.Want(t, <-done, status.InvalidArgument, "offers 8 bytes")
}
