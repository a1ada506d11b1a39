package cluster

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/device/parallel"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
)

// remoteComponents runs a parallel device whose components are on two tasks.
func remoteComponents(t *testing.T, _ *fleet, s attached) {
	const groupKey = 40
	for i, name := range []string{"PARALLEL:0", "PARALLEL:1"} {
		both, err := parallel.New(s.context, "/job:localhost/replica:0/task:0/device:"+name, []string{worker0, worker1},
			parallel.Config{Async: i == 1, InFlight: 2})
		if err != nil {
			t.Fatal(err)
		}
		on, instance := s.On(both.Name()), int32(10*i)
		want := func(x *eager.Handle, first, second float32) {
			t.Helper()
			parts := both.Unpack(s.Scope, x)
			wantOn(t, worker0, parts[0], first)
			wantOn(t, worker1, parts[1], second)
		}
		sum := func(s *eager.Scope, x *eager.Handle) *eager.Handle {
			instance++
			return raw.CollectiveReduceV2(s, x, int32(2), int32(groupKey), instance, nil, "Add", "Id")
		}
		x := both.Pack(s.Scope, float32(2), op.Neg(s.w0, float32(-3)))
		want(op.Square(on, x), 4, 9)
		want(sum(on, x), 5, 5)

		v := eager.NewVariable(on, "v", float32(10))
		step := unary(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
			v.AssignAdd(s, op.Mul(s, x, sum(s, x)))
			return v.Read(s)
		})
		want(step(on, x), 20, 25)
		want(v.Read(on), 20, 25)

		// The first component waits in the collective for the second, which has failed.
		checked := unary(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
			return sum(s, raw.CheckNumerics(s, x, "bad input"))
		})
		bad := checked(on, both.Pack(s.Scope, float32(1), float32(math.NaN())))
		statustest.Want(t, both.Unpack(s.Scope, bad)[0].Err(), status.InvalidArgument, "component 1", "bad input")
		want(sum(on, x), 5, 5)
		statustest.Want(t, s.context.RemoveDevice(both.Name()), status.OK)
	}
}

// remotePackedHandles gives each op the part on its own task.
func remotePackedHandles(t *testing.T, _ *fleet, s attached) {
	packed := s.Pack(op.Neg(s.w0, float32(2)), op.Neg(s.w1, float32(5)))
	wantOn(t, worker1, op.Neg(s.w1, packed), float32(5))
	wantOn(t, worker0, unary(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return op.Sub(s.On(worker0), op.Square(s.On(worker1), x), x)
	})(s.Scope, packed), float32(27))
}
