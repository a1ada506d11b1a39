package device_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/devicetest"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, devicetest.IgnorePool()) }

const (
	cpu0 = devicetest.Local + "/device:CPU:0"
	cpu1 = devicetest.Local + "/device:CPU:1"
	gpu0 = devicetest.Local + "/device:GPU:0"
	gpu1 = devicetest.Local + "/device:GPU:1"
)

// setUp returns a context of two CPUs and some more devices.
func setUp(t *testing.T, devices ...device.Device) (*eager.Context, *eager.Scope) {
	t.Helper()
	c := eager.NewContext(eager.Config{CPUs: 2})
	for _, d := range devices {
		if err := c.AddDevice(d); err != nil {
			t.Fatal(err)
		}
	}
	return c, c.NewScope(t.Context())
}

// is checks where a handle lies, and its value.
func is(t *testing.T, h *eager.Handle, on string, want eager.Operand) {
	t.Helper()
	if eagertest.Close(t, h, want, 1e-6); h.Device() != on {
		t.Errorf("the result is on %q, want %s", h.Device(), on)
	}
}

func call(t *testing.T, s *eager.Scope, f *eager.Function, args ...eager.Operand) []*eager.Handle {
	t.Helper()
	results, err := f.Call(s, args...)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func namedVariable(s *eager.Scope, name string) *eager.Handle {
	return s.Execute(nil, "VarHandleOp", nil, eager.Attr{Name: "dtype", Value: tensor.Float32},
		eager.Attr{Name: "shape", Value: tensor.Shape{}}, eager.Attr{Name: "shared_name", Value: name})[0]
}

func read(s *eager.Scope, variable *eager.Handle) *eager.Handle {
	return s.Execute(nil, "ReadVariableOp", []eager.Operand{variable}, eager.Attr{Name: "dtype", Value: tensor.Float32})[0]
}

func TestPlacement(t *testing.T) {
	c, direct := setUp(t)
	if got := c.Devices(); !slices.Equal(got, []string{cpu0, cpu1}) {
		t.Errorf("the devices are %v", got)
	}
	for _, s := range []*eager.Scope{direct, direct.WithExecutor(eager.NewExecutor(0))} {
		x := s.On("CPU:1").Copy([]float32{1, 2})
		is(t, x, cpu1, []float32{1, 2})
		is(t, op.Add(s.On("/cpu:1"), x, s.Handle([]float32{1, 2})), cpu1, []float32{2, 4})
		is(t, op.Neg(s, x), cpu0, []float32{-1, -2})
		is(t, op.Neg(s.On("CPU:1").On("/job:localhost"), x), cpu1, []float32{-1, -2})
		is(t, op.Neg(s.On("CPU:1").On(""), x), cpu0, []float32{-1, -2})
		v := eager.NewVariable(s.On("CPU:1"), "v", 3.0)
		v.AssignAdd(s, 1.0)
		is(t, v.Read(s), cpu1, 4.0)
	}
	eagertest.Fails(t, op.Neg(direct.On("CPU:2"), 1).Err(), status.InvalidArgument, "there is no device /device:CPU:2")
	eagertest.Fails(t, direct.On("GPU:0").Copy(1).Err(), status.InvalidArgument, cpu1)
	eagertest.Fails(t, op.Neg(direct.On("my cpu").On("CPU:0"), 1).Err(), status.InvalidArgument, "not a device name")
}

func TestAStepsHandlesKeepTheirDevice(t *testing.T) {
	_, s := setUp(t)
	var escaped *eager.Handle
	statustest.Want(t, s.Step(func(s *eager.Scope) error {
		escaped = op.Neg(s.On("CPU:1"), []float32{1, 2})
		is(t, escaped, cpu1, []float32{-1, -2})
		is(t, op.Reshape(s, escaped, 2, 1), cpu0, [][]float32{{-1}, {-2}})
		return nil
	}), status.OK)
	statustest.Want(t, op.Neg(s, escaped).Err(), status.FailedPrecondition, "after the step")
}

func TestSoftPlacement(t *testing.T) {
	s := eager.NewContext(eager.Config{SoftPlacement: true}).NewScope(t.Context())
	is(t, op.Neg(s.On("GPU:3"), 1.0), cpu0, -1.0)
	statustest.Want(t, op.Neg(s.On("/job:worker"), 1.0).Err(), status.InvalidArgument, "no device /job:worker")
}

func TestEachCPUHasItsOwnResourcesAndRandomStream(t *testing.T) {
	_, s := setUp(t)
	s.Execute(nil, "AssignVariableOp", []eager.Operand{namedVariable(s.On(cpu1), "v"), 5.0})
	is(t, read(s, namedVariable(s.On(cpu1), "v")), cpu1, 5.0)
	statustest.Want(t, read(s, namedVariable(s, "v")).Err(), status.FailedPrecondition)
	draw := func(s *eager.Scope) *eager.Handle {
		return s.Execute(nil, "RandomUniform", []eager.Operand{[]int{4}},
			eager.Attr{Name: "dtype", Value: tensor.Float32}, eager.Attr{Name: "seed", Value: 7})[0]
	}
	for range 2 {
		is(t, draw(s.On(cpu1)), cpu1, draw(s))
	}
}

func TestCopyPolicies(t *testing.T) {
	var log strings.Builder
	s := eager.NewContext(eager.Config{CPUs: 2, Logger: slog.New(slog.NewTextHandler(&log, nil))}).NewScope(t.Context())
	x, count := s.On(cpu1).Handle(1.0), s.On(cpu1).Handle(1)
	explicit, lenient := s.WithCopyPolicy(device.Explicit), s.WithCopyPolicy(device.SilentForInt32)
	for _, h := range []*eager.Handle{op.Neg(explicit, x), op.Neg(explicit, count), op.Neg(lenient, x)} {
		eagertest.Fails(t, h.Err(), status.InvalidArgument, "input 0 is on "+cpu1)
	}
	is(t, op.Add(explicit.On(cpu1), x, 2), cpu1, 3.0)
	is(t, op.Neg(explicit, explicit.Copy(x)), cpu0, -1.0)
	if is(t, op.Neg(lenient, count), cpu0, -1); log.Len() > 0 {
		t.Errorf("logged %s", &log)
	}
	if is(t, op.Neg(s.WithCopyPolicy(device.Warn), x), cpu0, -1.0); !strings.Contains(log.String(), "from "+cpu1) {
		t.Errorf("the warning is %q", &log)
	}
}

func TestPackedVariables(t *testing.T) {
	_, s := setUp(t)
	a, b := eager.NewVariable(s, "a", 10.0), eager.NewVariable(s.On(cpu1), "b", 3.0)
	packed := s.Pack(a, b)
	if got := packed.Device(); got != devicetest.Local+"/device:COMPOSITE:0" || packed.DType() != tensor.Resource {
		t.Errorf("packed a %v on %s", packed.DType(), got)
	}
	is(t, read(s.On(cpu1), packed), cpu1, 3.0)
	difference := func(s *eager.Scope, v *eager.Handle) []*eager.Handle {
		return []*eager.Handle{op.Sub(s, read(s.On(cpu0), v), read(s.On(cpu1), v))}
	}
	passed := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle { return difference(s, in[0]) })
	captured := eager.Trace(func(s *eager.Scope, _ []*eager.Handle) []*eager.Handle { return difference(s, packed) })
	is(t, call(t, s, passed, packed)[0], cpu0, 7.0)
	is(t, call(t, s, captured)[0], cpu0, 7.0)
	own := eager.Trace(func(s *eager.Scope, _ []*eager.Handle) []*eager.Handle { return []*eager.Handle{read(s, packed)} })
	is(t, call(t, s, own)[0], cpu0, 10.0)
	is(t, call(t, s.On(cpu1), own)[0], cpu1, 3.0)

	_, err := packed.Value()
	statustest.Want(t, err, status.InvalidArgument, "no single value")
	eagertest.Fails(t, s.Pack().Err(), status.InvalidArgument, "no parts")
	eagertest.Fails(t, s.Pack(1, 1.5).Err(), status.InvalidArgument, "part 1 is float32")
	eagertest.Fails(t, s.Pack(packed).Err(), status.InvalidArgument, "packed itself")
	eagertest.Fails(t, read(s.On(cpu1), s.Pack(a)).Err(), status.InvalidArgument, "no part on "+cpu1)
}

func TestFunctionsKeepTheirDevices(t *testing.T) {
	_, s := setUp(t)
	s.Execute(nil, "AssignVariableOp", []eager.Operand{namedVariable(s.On(cpu1), "v"), 5.0})
	pure := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		y := op.Square(s.On("CPU:1"), in[0])
		return []*eager.Handle{y, op.Neg(s, y)}
	})
	results := call(t, s.WithCopyPolicy(device.Explicit), pure, 3.0)
	is(t, results[0], cpu1, 9.0)
	is(t, results[1], cpu0, -9.0)
	is(t, call(t, s.On(cpu1), pure, 3.0)[1], cpu1, -9.0)
	finding := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{op.Mul(s, in[0], read(s, namedVariable(s.On("CPU:1"), "v")))}
	})
	is(t, call(t, s, finding, 2.0)[0], cpu0, 10.0)
	_, err := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{op.Neg(s.On("GPU:0"), in[0])}
	}).Call(s, 1.0)
	eagertest.Fails(t, err, status.InvalidArgument, "no device /device:GPU:0")
}

func TestGradientsRunWhereTheOpRan(t *testing.T) {
	_, s := setUp(t)
	gradient := func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		s, tape := grad.Record(s)
		tape.Watch(in[0])
		gradients, err := tape.Gradient(op.Neg(s, s.Copy(op.Square(s.On(cpu1), in[0]))), in[0])
		if err != nil {
			t.Fatal(err)
		}
		return gradients
	}
	is(t, gradient(s, []*eager.Handle{s.Handle(3.0)})[0], cpu1, -6.0)
	is(t, call(t, s, eager.Trace(gradient), 3.0)[0], cpu1, -6.0)
}

func TestCPUsAnswerToTheirNameInACluster(t *testing.T) {
	c, s := setUp(t)
	(*engine.Context)(c).SetProcess(parse(t, "/job:chief/replica:0/task:0"))
	const second = "/job:chief/replica:0/task:0/device:CPU:1"
	config, err := (*engine.Context)(c).DeviceConfig(cpu1)
	if err != nil || c.Devices()[1] != second || config.Env.Device != second {
		t.Errorf("the devices are %v, and ops are told %q: %v", c.Devices(), config.Env.Device, err)
	}
	is(t, op.Neg(s.On(second), 1.0), cpu1, -1.0)
}
