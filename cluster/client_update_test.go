package cluster

import (
	"context"
	"crypto/tls"
	"slices"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/internal/nettest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// squarer returns a variable on the first worker, and a function that multiplies by it on the caller's device.
func squarer(s attached) (*eager.Variable, func(*eager.Scope, eager.Operand) *eager.Handle) {
	v := eager.NewVariable(s.w0, "v", float32(3))
	return v, unary(func(s *eager.Scope, x *eager.Handle) *eager.Handle { return op.Mul(s, op.Square(s, v), x) })
}

func growAndShrink(t *testing.T, f *fleet, s attached) {
	v, square := squarer(s)
	kept := op.Neg(s.w1, float32(-2))
	eagertest.Close(t, square(s.w1, kept), float32(18), 0)
	f.start(2)
	for range 2 {
		statustest.Want(t, s.Update(t.Context(), f.first(3)), status.OK)
		there := op.Neg(s.On(worker2), square(s.On(worker2), kept))
		wantOn(t, worker0, op.Neg(s.w0, there), float32(18))

		statustest.Want(t, s.Update(t.Context(), f.first(2)), status.OK)
		statustest.Want(t, op.Neg(s.On(worker2), float32(1)).Err(), status.InvalidArgument, "no device")
		statustest.Want(t, op.Neg(s.w0, there).Err(), status.InvalidArgument, "removed")
		statustest.Want(t, there.Err(), status.InvalidArgument, "removed")
	}
	v.AssignAdd(s.Scope, 1)
	eagertest.Close(t, square(s.w1, kept), float32(32), 0)
}

func (s attached) updating(t *testing.T, spec Spec) func(time.Duration) error {
	return func(timeout time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		return s.Update(ctx, spec)
	}
}

func failedUpdate(t *testing.T, f *fleet, s attached) {
	_, square := squarer(s)
	f.stop(2)
	nettest.WantAtTimeout(t, s.updating(t, f.first(3)), status.Unavailable, "task:2", f.addresses[2])
	swapped := Spec{"worker": {f.addresses[1], f.addresses[0]}}
	statustest.Want(t, s.Update(t.Context(), swapped), status.InvalidArgument, "start it with the job")
	statustest.Want(t, s.Update(t.Context(), Spec{}), status.InvalidArgument, "no tasks")
	if got := s.context.Devices(); len(got) != 3 {
		t.Errorf("the devices are %v", got)
	}
	eagertest.Close(t, square(s.w1, float32(2)), float32(18), 0)
}

func killedWorker(t *testing.T, f *fleet, s attached) {
	alive := func(want bool) {
		t.Helper()
		if got, err := s.Alive(t.Context(), "/job:worker/task:1"); got != want || err != nil {
			t.Errorf("Alive gave %v, %v", got, err)
		}
	}
	v, square := squarer(s)
	lost := square(s.w1, float32(1))
	take, _ := emptyQueue(s.w1)
	stuck := unary(func(s *eager.Scope, _ *eager.Handle) *eager.Handle { return op.Add(s.On(worker0), v, take(s)) })
	ended := make(chan *eager.Handle)
	go func() { ended <- stuck(s.w0, float32(0)) }()
	<-briefly(t).Done() // It ends in the same way if it has not begun by then.
	alive(true)
	f.kill(1)
	statustest.Want(t, (<-ended).Err(), status.Unavailable)
	statustest.Want(t, op.Neg(s.w1, float32(1)).Err(), status.Unavailable, worker1)
	statustest.Want(t, op.Neg(s.w0, lost).Err(), status.Unavailable)
	alive(false)
	nettest.WantAtTimeout(t, s.updating(t, f.first(2)), status.Unavailable, "task:1")
	wantOn(t, worker0, v.Read(s.Scope), float32(3))

	f.hold(1)
	f.start(1)
	alive(true)
	statustest.Want(t, op.Neg(s.w1, float32(1)).Err(), status.Aborted)
	statustest.Want(t, s.Update(t.Context(), f.first(2)), status.OK)
	statustest.Want(t, op.Neg(s.w1, lost).Err(), status.InvalidArgument, "restarted")
	wantOn(t, worker0, op.Neg(s.w0, square(s.w1, float32(2))), float32(-18))
}

func closingInFlight(t *testing.T, f *fleet, s attached) {
	nettest.WantAtTimeout(t, func(headStart time.Duration) error {
		s := f.connect(t)
		take, _ := emptyQueue(s.w0)
		ended := make(chan *eager.Handle)
		go func() { ended <- take(s.Scope) }()
		time.Sleep(headStart)
		statustest.Want(t, s.Close(), status.OK)
		return (<-ended).Err()
	}, status.Cancelled, "closed")

	m := op.Zeros(s.w1, tensor.Float32, 200, 200)
	for range 20 {
		m = op.MatMul(s.w1, m, m)
	}
	statustest.Want(t, s.Close(), status.OK)
	statustest.Want(t, m.Err(), status.InvalidArgument, "removed")
	statustest.Want(t, s.Update(t.Context(), f.first(2)), status.Cancelled)
	eagertest.Close(t, op.Neg(s.Scope, float32(1)), float32(-1), 0)

	again := f.connect(t)
	wantOn(t, worker0, op.Neg(again.w0, float32(1)), float32(-1))
	statustest.Want(t, again.context.Close(), status.OK)
}

func TestAnIdleClientKeepsItsState(t *testing.T) {
	leaktest.Watch(t)
	f := newFleet(t, tenonWorkers)
	var got float32
	var err error
	// A machine that stalls for most of the keep-alive time loses the state, rightly, so the test tries a longer one.
	for _, seconds := range []time.Duration{1, 4, 30} {
		s := f.connect(t, WithKeepAlive(seconds*time.Second))
		v := eager.NewVariable(s.w0, "v", float32(3))
		time.Sleep(seconds * 1250 * time.Millisecond)
		if got, err = eager.Item[float32](v.Read(s.Scope)); err == nil {
			break
		}
	}
	if got != 3 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTheContextAsATask(t *testing.T) {
	leaktest.Watch(t)
	f := newFleet(t, tenonWorkers)
	f.start(1)
	c, config := eager.NewContext(eager.Config{}), Config{Cluster: f.first(2), Job: "worker"}
	client, err := Connect(t.Context(), c, config)
	f.check(err)
	defer client.Close() //nolint:errcheck // The work is done.
	if got := c.Devices(); !slices.Equal(got, []string{worker0, worker1}) {
		t.Errorf("the devices are %v", got)
	}
	s := c.NewScope(t.Context())
	own := eager.NewVariable(s.On(worker0), "own", float32(2))
	wantOn(t, worker1, unary(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return op.Mul(s.On(worker1), op.Neg(s.On(worker0), own), x)
	})(s, float32(3)), float32(-6))

	_, err = client.Alive(t.Context(), "/job:worker/task:2")
	statustest.Want(t, err, status.InvalidArgument, "task:1")
	_, err = Connect(t.Context(), c, config)
	statustest.Want(t, err, status.AlreadyExists, worker1)
	_, err = Connect(t.Context(), nil, config)
	statustest.Want(t, err, status.InvalidArgument, "nil")
	_, err = Connect(t.Context(), c, config, WithKeepAlive(0))
	statustest.Want(t, err, status.InvalidArgument, "keep-alive")
	_, err = Connect(t.Context(), c, Config{Cluster: f.first(2), Job: "chief"})
	statustest.Want(t, err, status.InvalidArgument, `no job "chief"`)
}

func TestClientUnderMutualTLS(t *testing.T) {
	ours := selfSigned(t)
	tasks, c := Spec{"worker": {loneServer(t, ours).Addr()}}, eager.NewContext(eager.Config{})
	for _, stranger := range []*tls.Config{nil, {RootCAs: ours.RootCAs}} {
		_, err := Connect(briefly(t), c, Config{Cluster: tasks, TLS: stranger})
		statustest.Want(t, err, status.Unavailable)
	}
	client, err := Connect(t.Context(), c, Config{Cluster: tasks, TLS: ours})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close() //nolint:errcheck // The work is done.
	wantOn(t, worker0, op.Neg(c.NewScope(t.Context()).On(worker0), float32(1)), float32(-1))
}
