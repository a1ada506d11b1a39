package parallel_test

import (
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/tenon-ml/tenon/device/parallel"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/devicetest"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/optim"
	"github.com/tenon-ml/tenon/status"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, devicetest.IgnorePool()) }

const name = devicetest.Local + "/device:PARALLEL:0"

// rig is a context with two CPUs, two accelerators and a parallel device.
type rig struct {
	*parallel.Device
	t        *testing.T
	context  *eager.Context
	plain, s *eager.Scope // s is on the device.
	gpus     [2]*devicetest.Accelerator
}

func newRig(t *testing.T, config parallel.Config, components ...string) *rig {
	t.Helper()
	r := &rig{t: t, context: eager.NewContext(eager.Config{CPUs: 2})}
	for i, suffix := range []string{"/device:GPU:0", "/device:GPU:1"} {
		r.gpus[i] = devicetest.NewAccelerator(devicetest.Local + suffix)
		statustest.Want(t, r.context.AddDevice(r.gpus[i]), status.OK)
	}
	var err error
	if r.Device, err = parallel.New(r.context, name, components, config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { statustest.Want(t, r.context.Close(), status.OK) })
	r.plain = r.context.NewScope(t.Context())
	r.s = r.plain.On(name)
	return r
}

// eachMode runs a test on a sync and on an async device.
func eachMode(t *testing.T, components string, test func(t *testing.T, r *rig)) {
	for mode, config := range map[string]parallel.Config{"sync": {}, "async": {Async: true, InFlight: 4}} {
		t.Run(mode, func(t *testing.T) { test(t, newRig(t, config, strings.Fields(components)...)) })
	}
}

func (r *rig) holds(h *eager.Handle, want ...eager.Operand) {
	r.t.Helper()
	for i, part := range r.Unpack(r.plain, h) {
		if eagertest.Close(r.t, part, want[i], 1e-5); part.Device() != r.Components()[i] {
			r.t.Errorf("component %d is on %s", i, part.Device())
		}
	}
}

func allReduce(s *eager.Scope, x eager.Operand, instance int, final string) *eager.Handle {
	return raw.CollectiveReduceV2(s, x, 2, 1, instance, nil, "Add", final)
}

func TestOpsRunOnEachComponent(t *testing.T) {
	eachMode(t, "CPU:1 GPU:0", func(t *testing.T, r *rig) {
		s := r.s
		x := r.Pack(s, []float32{1, 2}, []float32{3, 4})
		r.holds(op.Add(s, op.Mul(s, x, 2), r.Replicate(s, 10.0)), []float32{12, 14}, []float32{16, 18})
		r.holds(r.Indices(s), 0, 1)
		r.holds(s.Handle(7), 7, 7)
		v := eager.NewVariable(s, "v", x)
		v.AssignAdd(s, x)
		v.Assign(s, op.Neg(s, v))
		r.holds(v.Read(s), []float32{-2, -4}, []float32{-6, -8})
		if x.Device() != name || v.Device() != name || s.Err() != nil || !strings.Contains(x.String(), "4") {
			t.Errorf("%v is on %s, and a variable on %s: %v", x, x.Device(), v.Device(), s.Err())
		}
	})
}

func TestShapesThatDiffer(t *testing.T) {
	r := newRig(t, parallel.Config{}, "CPU:0", "CPU:1")
	ragged := r.Pack(r.s, [][]int{{1, 2}}, [][]int{{3, 4}, {5, 6}})
	if got := ragged.Shape(); !slices.Equal(got, []int{-1, 2}) {
		t.Errorf("the shape is %v", got)
	}
	sum := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{op.Sum(s, in[0])}
	})
	mixed := r.Pack(r.s, 3, []int{9, 9})
	for _, x := range []*eager.Handle{ragged, mixed} {
		results, err := sum.Call(r.s, x)
		statustest.Want(t, err, status.OK)
		r.holds(results[0], 3, 18)
	}
	_, err := mixed.CheckedShape()
	statustest.Want(t, err, status.Unimplemented, "rank")
}

func TestRefusals(t *testing.T) {
	eachMode(t, "CPU:0 CPU:1", func(t *testing.T, r *rig) {
		s, plain, x := r.s, r.plain.Handle(1.0), r.Pack(r.s, 1.0, 2.0)
		three := s.Execute(nil, "TPUReplicatedOutput", []eager.Operand{x}, eager.Attr{Name: "num_replicas", Value: 3})
		for text, h := range map[string]*eager.Handle{
			"got 1 tensors": r.Pack(s, 1.0), "already": r.Pack(s, plain, x), "input 0 is a parallel": r.Replicate(s, x),
			"must be float32": r.Pack(s, 1.0, 2), "num_replicas is 3": three[2], "unpacked": r.Unpack(s, plain)[1],
			"use Pack": op.Add(s, x, plain),
		} {
			eagertest.Fails(t, h.Err(), status.InvalidArgument, text)
		}
		eagertest.Fails(t, s.Copy(plain).Err(), status.Unimplemented, "use Pack")
		eagertest.Fails(t, r.plain.Copy(x).Err(), status.Unimplemented, "use Unpack")
		eagertest.Fails(t, op.Neg(r.plain, x).Err(), status.Internal, "not placed")
		r.holds(op.Neg(s, x), -1.0, -2.0)
	})
	r := newRig(t, parallel.Config{}, "CPU:1")
	eagertest.Close(t, r.Pack(r.s, 5), 5, 0)
	for _, components := range [][]string{nil, {"CPU:2"}} {
		_, err := parallel.New(r.context, devicetest.Local+"/device:PARALLEL:1", components, parallel.Config{})
		statustest.Want(t, err, status.InvalidArgument)
	}
	_, err := parallel.New(r.context, name, []string{"CPU"}, parallel.Config{})
	statustest.Want(t, err, status.AlreadyExists)
}

// Two replicas that average their gradients follow one that sees the whole batch.
func TestDataParallelTraining(t *testing.T) {
	inputs, labels := [][]float32{{0, 0}, {0, 1}, {1, 0}, {1, 1}}, []int{0, 1, 1, 0}
	train := func(s *eager.Scope, way eagertest.Way, replicated bool, batch ...eager.Operand) *eager.Handle {
		w := nn.NewWeights(s, 1)
		model := nn.Sequential{nn.NewDense(w, "hidden", 2, 8, nn.WithActivation(op.Relu)), nn.NewDense(w, "logits", 8, 2)}
		adam := optim.NewAdam(s, w.Trainable(), 0.05)
		step := way(func(s *eager.Scope, batch []*eager.Handle) []*eager.Handle {
			recording, tape := grad.Record(s)
			loss := nn.CrossEntropy(recording, model.Apply(recording, batch[0], nn.Training), batch[1])
			gradients, err := tape.Gradient(loss, w.Trainable())
			for i := 0; i < len(gradients) && replicated; i++ {
				gradients[i] = allReduce(s, gradients[i], i, "Div")
			}
			if adam.Apply(s, gradients); err != nil {
				loss = eager.Poison(err)
			}
			return []*eager.Handle{loss}
		})
		for range 5 {
			if _, err := step(s, batch...); err != nil {
				return eager.Poison(err)
			}
		}
		return model.Apply(s, inputs, nn.Inference)
	}
	eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
		eachMode(t, "CPU:0 CPU:1", func(_ *testing.T, r *rig) {
			want := train(r.plain, way, false, inputs, labels)
			r.holds(train(r.s, way, true, r.Pack(r.s, inputs[:2], inputs[2:]), r.Pack(r.s, labels[:2], labels[2:])), want, want)
		})
	})
}

func TestAFunctionThatNamesTheDeviceRunsOnItsComponents(t *testing.T) {
	r := newRig(t, parallel.Config{}, "CPU:0", "CPU:1")
	results, err := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{allReduce(s.On(name), in[0], 1, "Id")}
	}).Call(r.s, r.Pack(r.s, 1.0, 2.0))
	statustest.Want(t, err, status.OK)
	r.holds(results[0], 3.0, 3.0)
}

func TestAStepFreesTheComponents(t *testing.T) {
	eachMode(t, "GPU:0 GPU:1", func(t *testing.T, r *rig) {
		statustest.Want(t, r.s.Step(func(s *eager.Scope) error {
			r.holds(op.Add(s, r.Replicate(s, op.Neg(s.On("CPU:0"), 1.0)), 3), 2.0, 2.0)
			op.Neg(s, op.Neg(s, r.Indices(s)))
			return nil
		}), status.OK)
		statustest.Want(t, r.context.Sync(t.Context()), status.OK)
		if live := r.gpus[0].Live(); live > 1 { // What was unpacked outside the step is the collector's.
			t.Errorf("%d values are live", live)
		}
	})
}
