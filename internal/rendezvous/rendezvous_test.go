package rendezvous

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

var key = Key{Sender: "/job:a/replica:0/task:0/device:CPU:0", Incarnation: 0xab, Receiver: "there", Name: "x"}

func TestKeysAreSpelledAsInTensorFlow(t *testing.T) {
	inLoop := key
	inLoop.Frame = Frame{}.Enter("while")
	inLoop.Frame.Iteration = 3
	const want = "/job:a/replica:0/task:0/device:CPU:0;00000000000000ab;there;x;6315961604705615773:3"
	if parsed, err := ParseKey(want); inLoop.String() != want || parsed != inLoop || err != nil {
		t.Errorf("got %v, which parses as %v, %v", inLoop, parsed, err)
	}
	for _, bad := range []string{"", "a;1;b;x", "a;g;b;x;0:0", "a;1;b;x;0", "a;1;b;;0:0", "a;1;b;x;0:0;"} {
		_, err := ParseKey(bad)
		statustest.Want(t, err, status.InvalidArgument, "rendezvous key")
	}
}

// receiving starts a receive, and returns once it waits.
func receiving(receive func() (*dense.Tensor, error)) func() (*dense.Tensor, error) {
	var t *dense.Tensor
	failed := make(chan error, 1)
	go func() {
		var err error
		t, err = receive()
		failed <- err
	}()
	synctest.Wait()
	return func() (*dense.Tensor, error) {
		err := <-failed
		return t, err
	}
}

func TestValuesArriveOnceAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New()
		ctx, cancel := context.WithCancel(t.Context())
		abandoned := receiving(func() (*dense.Tensor, error) { return l.Recv(ctx, key) })
		early := receiving(func() (*dense.Tensor, error) { return l.Recv(t.Context(), key) })
		cancel()
		_, err := abandoned()
		statustest.Want(t, err, status.Cancelled, `"x"`)

		var borrowed dense.Tensor
		memory := []int32{2}
		borrowed.Borrow(dense.Of(memory))
		for _, value := range []*dense.Tensor{dense.Scalar[int32](1), nil, &borrowed} {
			statustest.Want(t, l.Send(key, value), status.OK)
		}
		memory[0] = 9
		first, _ := early()
		dead, _ := l.Recv(t.Context(), key)
		third, _ := l.Recv(t.Context(), key)
		if first.Int(0) != 1 || dead != nil || third.Int(0) != 2 || len(l.values)+len(l.waiters) > 0 {
			t.Errorf("got %d, %v and %d, and %v are left", first.Int(0), dead, third.Int(0), l.values)
		}
	})
}

func TestTheFirstAbortReachesEveryCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := Remote{New(), func(device string) bool { return device == "here" },
			func(ctx context.Context, _ Key) (*dense.Tensor, error) {
				<-ctx.Done()
				return nil, ctx.Err()
			}}
		pulling := receiving(func() (*dense.Tensor, error) { return r.Recv(t.Context(), key) })
		local := receiving(func() (*dense.Tensor, error) { return r.Recv(t.Context(), Key{Sender: "here"}) })
		r.Abort(status.Errorf(status.DataLoss, "first"))
		r.Abort(status.Errorf(status.Internal, "second"))
		for _, wait := range []func() (*dense.Tensor, error){pulling, local} {
			_, err := wait()
			statustest.Want(t, err, status.DataLoss, "first")
		}
		statustest.Want(t, r.Send(key, nil), status.DataLoss, "first")
	})
}

func TestATableKeepsOnlyStepsThatRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table Table
		request := func(ctx context.Context, step int64) func() (*dense.Tensor, error) {
			return receiving(func() (*dense.Tensor, error) { return table.Recv(ctx, step, key) })
		}
		ctx, cancel := context.WithCancel(t.Context())
		early, stray, cleaned, closed := request(ctx, -1), request(ctx, 2), request(ctx, 3), request(t.Context(), 4)
		statustest.Want(t, table.Step(-1).Send(key, dense.Scalar[int32](5)), status.OK)
		if got, err := early(); err != nil || got.Int(0) != 5 {
			t.Errorf("got %v, %v", got, err)
		}
		table.Cleanup(3)
		_, err := cleaned()
		statustest.Want(t, err, status.Aborted, "step 3")
		cancel()
		_, err = stray()
		if statustest.Want(t, err, status.Cancelled); table.Len() != 2 {
			t.Errorf("%d steps are left, want 2", table.Len())
		}
		table.AbortAll(status.Errorf(status.Unavailable, "stopping"))
		_, err = closed()
		if statustest.Want(t, err, status.Unavailable); table.Len() != 0 {
			t.Errorf("%d steps are left", table.Len())
		}
	})
}
