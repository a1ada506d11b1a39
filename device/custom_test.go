package device_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/devicetest"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func asked(t *testing.T, a *devicetest.Accelerator, want string) {
	t.Helper()
	if got := strings.Join(a.Journal(), " "); got != want {
		t.Errorf("%s was asked %q, want %q", a.Name(), got, want)
	}
}

func TestOpsFollowTheirInputsToACustomDevice(t *testing.T) {
	gpu := devicetest.NewAccelerator(gpu0)
	_, s := setUp(t, gpu)
	x := s.On("GPU").Handle([]float32{1, 2})
	y := op.Mul(s, op.Add(s, x, s.Handle([]float32{1, 1})), x)
	asked(t, gpu, "in in AddV2 Mul")
	if !slices.Equal(y.Shape(), []int{2}) {
		t.Errorf("the shape is %v", y.Shape())
	}
	is(t, y, gpu0, []float32{2, 6})
	is(t, op.Neg(s.On(cpu1), y), cpu1, []float32{-2, -6})
	asked(t, gpu, "out out")
	eagertest.Fails(t, op.Add(s, y, []float32{1, 2, 3}).Err(), status.InvalidArgument, "[3]")
	eagertest.Fails(t, op.Add(s.WithCopyPolicy(device.Explicit), y, s.Handle(1.0)).Err(), status.InvalidArgument, "policy")
}

func TestOpsGoToTheirResources(t *testing.T) {
	gpu := devicetest.NewAccelerator(gpu0)
	_, s := setUp(t, gpu)
	near, far := eager.NewVariable(s, "near", 1.0), eager.NewVariable(s.On(gpu0), "far", 2.0)
	near.AssignAdd(s.On(gpu0), far)
	far.AssignAdd(s.On(cpu1), near)
	is(t, near.Read(s.On(gpu0)), cpu0, 3.0)
	is(t, far.Read(s), gpu0, 5.0)
	if far.Name() != "far" || far.Device() != gpu0 || far.DType() != tensor.Float32 {
		t.Errorf("made %v on %s", far, far.Device())
	}
	statustest.Want(t, s.Copy(namedVariable(s.On(gpu0), "v")).Err(), status.InvalidArgument, "can't be copied")
	s.Execute(nil, "ResourceApplyAdagrad", []eager.Operand{near, far, 0.1, 1.0})
	eagertest.Fails(t, s.Err(), status.InvalidArgument, "is a resource of")
}

func TestAddingAndRemovingDevices(t *testing.T) {
	gpu := devicetest.NewAccelerator(gpu0)
	c, s := setUp(t, gpu)
	for name, code := range map[string]status.Code{
		gpu0: status.AlreadyExists, cpu1: status.AlreadyExists, "GPU:1": status.InvalidArgument, "?": status.InvalidArgument,
	} {
		refused := devicetest.NewAccelerator(name)
		statustest.Want(t, c.AddDevice(refused), code)
		asked(t, refused, "close")
	}
	statustest.Want(t, c.AddDevice(nil), status.InvalidArgument)
	statustest.Want(t, c.RemoveDevice(cpu1), status.InvalidArgument)

	there := s.On(gpu0)
	x := op.Neg(there, 1.0)
	statustest.Want(t, c.RemoveDevice(gpu0), status.OK)
	asked(t, gpu, "in Neg close")
	statustest.Want(t, op.Neg(there, 1.0).Err(), status.InvalidArgument, "no device")
	successor := devicetest.NewAccelerator(gpu0)
	statustest.Want(t, c.AddDevice(successor), status.OK)
	for _, h := range []*eager.Handle{x, op.Neg(s, x), op.Neg(there, x), s.Copy(x)} {
		statustest.Want(t, h.Err(), status.InvalidArgument, "has been removed")
	}
	is(t, op.Neg(there, 2.0), gpu0, -2.0)
	statustest.Want(t, errors.Join(c.Close(), c.Close()), status.OK)
	asked(t, successor, "in Neg out close")
	asked(t, gpu, "")
	statustest.Want(t, c.AddDevice(devicetest.NewAccelerator(gpu1)), status.FailedPrecondition)
}

// peer copies from other accelerators itself, packs, and wants no Neg.
type peer struct{ *devicetest.Accelerator }

func (p peer) Declines(op *device.Op) bool { return op.Type() == "Neg" }

func (p peer) Import(ctx context.Context, from device.Guest) (device.Value, error) {
	if from.Native() == nil {
		return nil, errors.ErrUnsupported
	}
	return p.CopyIn(ctx, tensor.Scalar[float32](100))
}

func (p peer) Pack(_ context.Context, parts []device.Value) (device.Value, error) {
	return parts[0], nil
}

func TestTwoCustomDevices(t *testing.T) {
	_, s := setUp(t, devicetest.NewAccelerator(gpu0), peer{devicetest.NewAccelerator(gpu1)})
	a, b := s.On(gpu0).Copy(1.0), s.On(gpu1).Copy(2.0)
	eagertest.Fails(t, op.Add(s, a, b).Err(), status.InvalidArgument, "two custom devices")
	is(t, op.Add(s.On(gpu0), a, b), gpu0, 3.0)
	is(t, s.On(gpu1).Copy(a), gpu1, 100.0)
	is(t, op.Neg(s, b), cpu0, -2.0)
	is(t, s.Pack(s.On(cpu1).Handle(7.0), b, a), cpu1, 7.0)
	eagertest.Fails(t, s.Pack(7.0, a, b).Err(), status.Unimplemented, "can't pack")
}

// scripted takes every input as a guest, and executes as it is told.
type scripted struct {
	*devicetest.Accelerator
	execute func(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error)
}

func (scripted) Hosts(*device.Op, device.Guest) bool { return true }

func (d *scripted) Execute(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	return d.execute(ctx, op, inputs)
}

func TestWhatADeviceSeesOfAnOp(t *testing.T) {
	d := &scripted{Accelerator: devicetest.NewAccelerator(gpu0)}
	_, s := setUp(t, d)
	d.execute = func(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
		first, second := inputs[0].(device.Guest), inputs[1].(device.Guest)
		value, err := first.Tensor(ctx)
		if op.Requested() != "/device:GPU:*" || op.Attr("N") != 2 || !slices.Contains(op.AttrNames(), "is_packed") ||
			op.Function() != nil || first.Device() != cpu1 || first.Constant() || !second.Constant() {
			t.Errorf("got %s %v for %q, of tensors on %s", op.Type(), op.AttrNames(), op.Requested(), first.Device())
		}
		is(t, eager.HandleOf(first), cpu1, value)
		return inputs[:1], err
	}
	parts := []eager.Operand{s.On(cpu1).Handle(4.0), 5.0}
	is(t, s.On("GPU").Execute(nil, "TPUReplicatedInput", []eager.Operand{parts})[0], cpu1, 4.0) // No CPU has a kernel.
	statustest.Want(t, s.Execute(nil, "TPUReplicatedInput", []eager.Operand{parts})[0].Err(), status.Unimplemented)
	statustest.Want(t, eager.HandleOf(nil).Err(), status.InvalidArgument)
	_, err := s.Forward(new(device.Op))
	statustest.Want(t, err, status.InvalidArgument)
}

func TestADeviceThatMisbehavesFailsOnlyItsOp(t *testing.T) {
	d := &scripted{Accelerator: devicetest.NewAccelerator(gpu0)}
	_, s := setUp(t, d)
	for text, results := range map[string]func(ctx context.Context) []device.Value{
		"gave []":   func(context.Context) []device.Value { return nil },
		"nil value": func(context.Context) []device.Value { return []device.Value{nil} },
		"panicked":  func(context.Context) []device.Value { panic("no power") },
		"gave [int32]": func(ctx context.Context) []device.Value {
			v, _ := d.CopyIn(ctx, tensor.Scalar[int32](1))
			return []device.Value{v}
		},
	} {
		d.execute = func(ctx context.Context, _ *device.Op, _ []device.Value) ([]device.Value, error) {
			return results(ctx), nil
		}
		eagertest.Fails(t, op.Neg(s.On(gpu0).WithExecutor(eager.NewExecutor(0)), 1.0).Err(), status.Internal, text)
	}
	if d.Live() != 0 {
		t.Errorf("%d values were not released", d.Live())
	}
}

// promise is a pending value that says where it lies.
type promise struct {
	device.Releaser
	on  string
	err error
}

func (p promise) Device() string             { return p.on }
func (p promise) Wait(context.Context) error { return p.err }

func TestPendingResultsOnOtherDevices(t *testing.T) {
	d, other := &scripted{Accelerator: devicetest.NewAccelerator(gpu0)}, devicetest.NewAccelerator(gpu1)
	_, s := setUp(t, d, other)
	result := func(on string, failure error) *eager.Handle {
		d.execute = func(ctx context.Context, _ *device.Op, _ []device.Value) ([]device.Value, error) {
			v, err := other.CopyIn(ctx, tensor.Scalar[float32](1))
			return []device.Value{promise{v.(device.Releaser), on, failure}}, err
		}
		return op.Neg(s.On(gpu0), 1.0)
	}
	statustest.Want(t, result(cpu1, nil).Err(), status.InvalidArgument, "is a CPU")
	statustest.Want(t, result("/job:gone", nil).Err(), status.InvalidArgument, "no device")
	if other.Live() != 0 {
		t.Errorf("%d refused values were not released", other.Live())
	}
	late := result(gpu1, status.Errorf(status.Unavailable, "the link is down"))
	if statustest.Want(t, late.Err(), status.Unavailable); late.Device() != gpu1 {
		t.Errorf("the result is on %q", late.Device())
	}
}

func TestCancellingAnOpOnADevice(t *testing.T) {
	gpu := devicetest.NewAccelerator(gpu0)
	_, s := setUp(t, gpu)
	ctx, cancel := context.WithCancel(t.Context())
	gpu.Before = func(ctx context.Context, _ *device.Op) error {
		cancel()
		<-ctx.Done()
		return ctx.Err()
	}
	statustest.Want(t, op.Neg(s.On(gpu0).WithContext(ctx), 1.0).Err(), status.Cancelled)
	if gpu.Live() != 0 {
		t.Error("the copy of the input was not released")
	}
}

// worker is a remote device that reaches those of its job, and notes the function that it is given.
type worker struct {
	*devicetest.Accelerator
	given *pb.FunctionDefLibrary
}

func (w worker) Reaches(name string) bool { return strings.HasPrefix(name, "/job:worker/") }

// Call gives the last input as the result.
func (w worker) Call(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	library, err := op.Function().Library()
	if err != nil || op.Type() != op.Function().Name() {
		return nil, status.Errorf(status.Internal, "%s: %v", op.Type(), err)
	}
	return inputs[len(inputs)-1:], proto.Unmarshal(library, w.given)
}

func TestFunctionsAndRemoteDevices(t *testing.T) {
	const task0, task1 = "/job:worker/replica:0/task:0/device:CPU:0", "/job:worker/replica:0/task:1/device:CPU:0"
	first := worker{devicetest.NewAccelerator(task0), new(pb.FunctionDefLibrary)}
	second := worker{devicetest.NewAccelerator(task1), new(pb.FunctionDefLibrary)}
	_, s := setUp(t, first, second)
	x := s.On("/task:1").Copy(2.0)
	is(t, op.Neg(s, x), cpu0, -2.0)
	v := eager.NewVariable(s.On(task1), "v", 3.0)
	second.Journal()

	spanning := eager.Trace(func(s *eager.Scope, _ []*eager.Handle) []*eager.Handle {
		op.Neg(s.On("/job:worker/task:0"), v.Read(s.On(task1)))
		return []*eager.Handle{(*eager.Handle)(v)}
	})
	if got := call(t, s.On(task0), spanning)[0].Device(); got != task1 {
		t.Errorf("the variable came back on %s", got)
	}
	var nodes []string
	for _, n := range first.given.GetFunction()[0].GetNodeDef()[:2] {
		nodes = append(nodes, n.GetName()+" "+n.GetDevice())
	}
	if want := []string{"ReadVariableOp_0 " + task1, "Neg_1 /job:worker/task:0"}; !slices.Equal(nodes, want) {
		t.Errorf("the nodes are %q, want %q", nodes, want)
	}
	asked(t, second.Accelerator, "")

	near := eager.NewVariable(s, "near", 4.0) // No worker reaches it.
	mixed := eager.Trace(func(s *eager.Scope, _ []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{op.Mul(s.On(task0), near, v)}
	})
	is(t, call(t, s, mixed)[0], task0, 12.0)
	asked(t, first.Accelerator, "in in Mul out")
}
