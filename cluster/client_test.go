package cluster

import (
	"context"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/optim"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// TestClient runs each scenario on Tenon's workers, and with the flag -tensorflow on TensorFlow's too.
func TestClient(t *testing.T) {
	kinds := map[string]func(*fleet) launcher{"Tenon": tenonWorkers}
	if *python != "" {
		kinds["TensorFlow"] = tensorFlowWorkers
		kinds["TensorFlow first"], kinds["TensorFlow second"] = mixedWorkers(0), mixedWorkers(1)
	}
	for kind, workers := range kinds {
		t.Run(kind, func(t *testing.T) {
			leaktest.Watch(t)
			f := newFleet(t, workers)
			for _, scenario := range []struct {
				name string
				run  func(t *testing.T, f *fleet, s attached)
			}{
				{"ops", remoteOps}, {"copies", remoteCopies}, {"variables", remoteVariables},
				{"functions", remoteFunctions}, {"control flow", remoteControlFlow}, {"training", remoteTraining},
				{"concurrent calls", concurrentCalls}, {"all-reduce", remoteAllReduce}, {"errors", remoteErrors},
				{"blocking", blockingOps}, {"update", growAndShrink}, {"failed update", failedUpdate},
				{"killed worker", killedWorker}, {"closing", closingInFlight},
				{"sessions", remoteSessions}, {"parallel device", remoteComponents},
				{"packed handles", remotePackedHandles},
			} {
				t.Run(scenario.name, func(t *testing.T) { scenario.run(t, f, f.connect(t)) })
			}
		})
	}
}

func remoteOps(t *testing.T, _ *fleet, s attached) {
	if got := s.context.Devices()[1:]; !slices.Equal(got, []string{worker0, worker1}) {
		t.Errorf("the devices are %v", got)
	}
	m := [][]float32{{1, 2}, {3, 4}}
	product := op.MatMul(s.w1, m, m)
	wantOn(t, worker1, product, [][]float32{{7, 10}, {15, 22}})
	values, positions := op.TopK(s.w1, product, 1)
	wantOn(t, worker1, values, [][]float32{{10}, {22}})
	wantOn(t, worker1, positions, [][]int32{{1}, {1}})
	if got := values.Shape(); !slices.Equal(got, tensor.Shape{2, 1}) {
		t.Errorf("the shape is %v", got)
	}
	for _, x := range []eager.Operand{[]string{"", "\xff\x00a"}, []bool{true, false}, []int64{}, complex64(1i), uint8(7)} {
		wantOn(t, worker0, raw.Identity(s.w0, x), x)
	}
	sum := s.w0.Handle(int32(0))
	for range 1500 { // More than may be unanswered.
		sum = op.Add(s.w0, sum, 1)
	}
	wantOn(t, worker0, sum, int32(1500))
}

func remoteCopies(t *testing.T, _ *fleet, s attached) {
	for _, n := range []int{3, 3000, 2 << 20} {
		local := op.Range(s.Scope, int32(0), int32(n), int32(1))
		there := s.w1.Copy(op.Neg(s.w0, local))
		back := op.Add(s.w0, op.Add(s.w1, there, s.w0.Copy(local)), there)
		got, err := eager.Data[int32](op.Neg(s.Scope, back))
		if want, _ := eager.Data[int32](local); err != nil || !slices.Equal(got, want) || there.Device() != worker1 {
			t.Errorf("%d elements came back changed from %s: %v", n, there.Device(), err)
		}
	}
}

func remoteVariables(t *testing.T, _ *fleet, s attached) {
	v := eager.NewVariable(s.w1, "v", []float32{1, 2})
	before := v.Read(s.Scope)
	v.AssignAdd(s.Scope, op.Neg(s.w0, []float32{-10, -20}))
	wantOn(t, worker1, v.Read(s.w0), []float32{11, 22})
	wantOn(t, worker1, before, []float32{1, 2})

	prefix, named := filepath.Join(t.TempDir(), "state"), map[string]*eager.Variable{"v": v}
	statustest.Want(t, checkpoint.Save(t.Context(), prefix, named), status.OK)
	v.Assign(s.Scope, []float32{0, 0})
	statustest.Want(t, checkpoint.Restore(t.Context(), prefix, named), status.OK)
	wantOn(t, worker1, v.Read(s.Scope), []float32{11, 22})
	statustest.Want(t, s.Err(), status.OK)
}

func remoteFunctions(t *testing.T, _ *fleet, s attached) {
	wantOn(t, worker1, unary(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return op.Square(s, x)
	})(s.w1, op.Neg(s.w0, float32(3))), float32(9))

	a, b := eager.NewVariable(s.w0, "a", float32(2)), eager.NewVariable(s.w1, "b", float32(0))
	spanning := unary(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		b.AssignAdd(s, op.Mul(s.On(worker0), a, x))
		return op.Add(s.On(worker1), b, 1)
	})
	for i, caller := range []*eager.Scope{s.Scope, s.w0, s.w1} {
		wantOn(t, worker0, op.Neg(s.w0, spanning(caller, float32(5))), float32(-10*i-11))
	}

	own := eager.NewVariable(s.Scope, "own", float32(1))
	mixed := unary(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		own.AssignAdd(s, op.Mul(s.On(worker0), a, x))
		return op.Mul(s.On(worker1), own, a)
	})
	wantOn(t, worker1, mixed(s.Scope, float32(3)), float32(14))
	wantOn(t, worker1, mixed(s.w0, float32(1)), float32(18))
}

func remoteControlFlow(t *testing.T, _ *fleet, s attached) {
	ones, twos := eager.NewVariable(s.w0, "ones", float32(1)), eager.NewVariable(s.w1, "twos", float32(2))
	count := unary(func(s *eager.Scope, n *eager.Handle) *eager.Handle {
		below := func(s *eager.Scope, in []*eager.Handle) *eager.Handle { return op.Less(s, in[0], n) }
		out, err := s.While(below, func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			total, err := s.If(op.Equal(s, op.Mod(s, in[0], 2), 0),
				func(s *eager.Scope) []*eager.Handle { return []*eager.Handle{op.Add(s.On(worker0), in[1], ones)} },
				func(s *eager.Scope) []*eager.Handle { return []*eager.Handle{op.Mul(s.On(worker1), in[1], twos)} })
			if err != nil {
				return []*eager.Handle{in[0], eager.Poison(err)}
			}
			return []*eager.Handle{op.Add(s, in[0], 1), total[0]}
		}, int32(0), float32(0))
		if err != nil {
			return eager.Poison(err)
		}
		return out[1]
	})
	for n, want := range map[int32]float32{0: 0, 2: 2, 7: 15} {
		eagertest.Close(t, count(s.Scope, n), want, 0)
	}
}

func remoteTraining(t *testing.T, _ *fleet, s attached) {
	taped, tape := grad.Record(s.Scope)
	x := s.Handle(float32(3))
	tape.Watch(x)
	slopes, err := tape.Gradient(op.Mul(taped.On(worker1), op.Square(taped.On(worker0), x), x), x)
	if err != nil {
		t.Fatal(err)
	}
	eagertest.Close(t, slopes[0], float32(27), 0)

	train := func(first, second string, traced bool) (losses []*eager.Handle) {
		w, b := eager.NewVariable(s.On(first), "w", [][]float32{{0}, {0}}), eager.NewVariable(s.On(second), "b", float32(0))
		adam := optim.NewAdam(s.On(first), []*eager.Variable{w, b}, 0.1)
		body := func(s *eager.Scope, x *eager.Handle) *eager.Handle {
			return adam.Minimize(s, func(s *eager.Scope) *eager.Handle {
				y := op.Add(s.On(second), op.MatMul(s.On(first), x, w), b)
				return op.Mean(s, op.Square(s, op.Sub(s, y, [][]float32{{1}, {2}, {4}})))
			})
		}
		step := unary(body)
		for range 5 {
			if x := s.Handle([][]float32{{1, 0}, {0, 1}, {1, 1}}); traced {
				losses = append(losses, step(s.Scope, x))
			} else {
				losses = append(losses, body(s.Scope, x))
			}
		}
		return losses
	}
	want := train("", "", false)
	for _, traced := range []bool{false, true} {
		for i, loss := range train(worker0, worker1, traced) {
			eagertest.Close(t, loss, want[i], 1e-5)
		}
	}
	statustest.Want(t, s.Err(), status.OK)
}

func concurrentCalls(t *testing.T, _ *fleet, s attached) {
	calls := eager.NewVariable(s.w0, "calls", int32(0))
	step := unary(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		calls.AssignAdd(s, 1)
		return op.Square(s.On(worker1), x)
	})
	var wg sync.WaitGroup
	for n := range int32(8) {
		wg.Go(func() {
			for range 10 {
				if got, err := eager.Item[int32](op.Add(s.w0, step(s.Scope, op.Neg(s.w1, n)), n)); got != n*n+n {
					t.Errorf("got %d, %v for %d", got, err, n)
				}
			}
		})
	}
	wg.Wait()
	eagertest.Close(t, calls, int32(80), 0)
}

func remoteAllReduce(t *testing.T, _ *fleet, s attached) {
	var wg sync.WaitGroup
	var sums [2]*eager.Handle
	for rank, w := range []*eager.Scope{s.w0, s.w1} {
		wg.Go(func() {
			sums[rank] = raw.CollectiveReduceV2(w, []float32{1, float32(rank)}, int32(2), int32(7), int32(1), nil, "Add", "Id")
		})
	}
	wg.Wait()
	wantOn(t, worker0, sums[0], []float32{2, 1})
	wantOn(t, worker1, sums[1], []float32{2, 1})
}

func remoteErrors(t *testing.T, _ *fleet, s attached) {
	v, nan := eager.NewVariable(s.w0, "v", float32(1)), float32(math.NaN())
	var good, bad []*eager.Handle
	for range 5 {
		failed := raw.CheckNumerics(s.w0, nan, "the culprit")
		bad = append(bad, failed, op.Neg(s.w0, failed))
		good = append(good, op.Add(s.w0, v, float32(len(good))))
	}
	for _, h := range append(bad, op.Neg(s.w1, bad[1]), op.Neg(s.Scope, bad[1])) {
		statustest.Want(t, h.Err(), status.InvalidArgument, "the culprit", worker0)
	}
	for i, h := range good {
		wantOn(t, worker0, h, float32(i+1))
	}
	statustest.Want(t, s.context.Sync(t.Context()), status.InvalidArgument, "the culprit")
	statustest.Want(t, s.context.Sync(t.Context()), status.OK)

	checked := unary(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return op.Square(s.On(worker0), raw.CheckNumerics(s.On(worker1), x, "the culprit"))
	})
	statustest.Want(t, checked(s.w0, nan).Err(), status.InvalidArgument, "the culprit")
	eagertest.Close(t, checked(s.w0, float32(3)), float32(9), 0)

	statustest.Want(t, s.Err(), status.OK)
	v.AssignAdd(s.Scope, []float32{1, 2})
	statustest.Want(t, s.Err(), status.InvalidArgument, "AssignAddVariableOp")
	wantOn(t, worker0, v.Read(s.Scope), float32(1))
}

// emptyQueue returns the functions that take from a new queue and add to it.
func emptyQueue(on *eager.Scope) (take func(s *eager.Scope) *eager.Handle, put func(x float32)) {
	floats := []tensor.DType{tensor.Float32}
	q := raw.FIFOQueueV2(on, floats)
	return func(s *eager.Scope) *eager.Handle { return raw.QueueDequeueV2(s, q, floats)[0] },
		func(x float32) { raw.QueueEnqueueV2(on, q, []*eager.Handle{on.Handle(x)}) }
}

func blockingOps(t *testing.T, _ *fleet, s attached) {
	take, put := emptyQueue(s.w0)
	taken := make(chan *eager.Handle)
	go func() { taken <- take(s.Scope) }()
	other, _ := emptyQueue(s.w0)
	statustest.Want(t, other(s.WithContext(briefly(t))).Err(), status.DeadlineExceeded)
	wantOn(t, worker0, op.Neg(s.w0, float32(1)), float32(-1))
	put(5)
	wantOn(t, worker0, <-taken, float32(5))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	statustest.Want(t, op.Neg(s.w0.WithContext(ctx), float32(1)).Err(), status.Cancelled)
}
