package device_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/device"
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

// trainer returns the step of a small network whose weights are on s's device.
func trainer(s *eager.Scope) eager.Body {
	w := nn.NewWeights(s, 1)
	model := nn.Sequential{
		nn.NewDense(w, "hidden", 2, 8, nn.WithActivation(op.Relu)), nn.NewDropout(w, "dropout", 0.1),
		nn.NewDense(w, "logits", 8, 2),
	}
	adam := optim.NewAdam(s, w.Trainable(), 0.05)
	return func(s *eager.Scope, batch []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{adam.Minimize(s, func(s *eager.Scope) *eager.Handle {
			return nn.CrossEntropy(s, model.Apply(s, batch[0], nn.Training), batch[1])
		})}
	}
}

func train(t *testing.T, s *eager.Scope, step eagertest.Function) (losses []*eager.Handle) {
	t.Helper()
	inputs, labels := s.Handle([][]float32{{0, 0}, {0, 1}, {1, 0}, {1, 1}}), s.Handle([]int{0, 1, 1, 0})
	for range 6 {
		loss, err := step(s, inputs, labels)
		if err != nil {
			t.Fatal(err)
		}
		losses = append(losses, loss[0])
	}
	return losses
}

func TestTrainingStaysOnAnAccelerator(t *testing.T) {
	eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
		for _, whole := range []bool{false, true} {
			gpu := devicetest.NewAccelerator(gpu0)
			_, s := setUp(t, map[bool]device.Device{false: gpu, true: devicetest.Compiler{Accelerator: gpu}}[whole])
			want, got := train(t, s, way(trainer(s))), train(t, s.On(gpu0), way(trainer(s.On(gpu0))))
			if journal := gpu.Journal(); slices.Contains(journal, "out") {
				t.Errorf("a value left the device after %v", journal[:slices.Index(journal, "out")])
			}
			for i, loss := range got {
				if eagertest.Close(t, loss, want[i], 1e-5); loss.Device() != gpu0 {
					t.Errorf("the loss is on %s", loss.Device())
				}
			}
		}
	})
}

func TestAFunctionGoesToADeviceWholeOrOpByOp(t *testing.T) {
	plain, compiler := devicetest.NewAccelerator(gpu0), devicetest.NewAccelerator(gpu1)
	_, s := setUp(t, plain, devicetest.Compiler{Accelerator: compiler})
	f := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{op.Neg(s, op.Square(s, in[0]))}
	})
	is(t, call(t, s.On(gpu0), f, 3.0)[0], gpu0, -9.0)
	asked(t, plain, "in Square Neg out")
	scale := s.On(gpu1).Copy(2.0)
	is(t, call(t, s, f, scale)[0], gpu1, -4.0)
	asked(t, compiler, "in call out")

	capturing := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{op.Mul(s.On(gpu1), in[0], scale)}
	})
	is(t, call(t, s, capturing, 5.0)[0], gpu1, 10.0)
	asked(t, compiler, "in call out")
}

func TestLoopsAndTheirGradientsOnAnAccelerator(t *testing.T) {
	_, s := setUp(t, devicetest.NewAccelerator(gpu0), devicetest.Compiler{Accelerator: devicetest.NewAccelerator(gpu1)})
	for _, name := range []string{gpu0, gpu1} {
		v := eager.NewVariable(s.On(name), "v", 2.0)
		cube := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			s, tape := grad.Record(s)
			last, err := s.While(
				func(s *eager.Scope, x []*eager.Handle) *eager.Handle { return op.Less(s, x[0], in[0]) },
				func(s *eager.Scope, x []*eager.Handle) []*eager.Handle {
					return []*eager.Handle{op.Add(s, x[0], 1), op.Mul(s, x[1], v)}
				}, 0, 1.0)
			if err != nil {
				t.Fatal(err)
			}
			slope, err := tape.Gradient(last[1], v)
			if err != nil {
				t.Fatal(err)
			}
			return append(slope, last[1])
		})
		results := call(t, s, cube, 3)
		is(t, results[0], name, 12.0)
		is(t, results[1], name, 8.0)
	}
}

func TestCheckpointsReachVariablesOnADevice(t *testing.T) {
	_, s := setUp(t, devicetest.NewAccelerator(gpu0))
	v := eager.NewVariable(s.On(gpu0), "v", []float32{1, 2})
	prefix, variables := filepath.Join(t.TempDir(), "saved"), map[string]*eager.Variable{"v": v}
	statustest.Want(t, checkpoint.Save(t.Context(), prefix, variables), status.OK)
	v.Assign(s, []float32{0, 0})
	statustest.Want(t, checkpoint.Restore(t.Context(), prefix, variables), status.OK)
	is(t, v.Read(s), gpu0, []float32{1, 2})
}

func TestAModelIsCalledOnTheScopesDevice(t *testing.T) {
	_, s := setUp(t, devicetest.NewAccelerator(gpu0))
	model, err := tenon.Load(t.Context(), "../examples/digits/model")
	if err != nil {
		t.Fatal(err)
	}
	signature, err := model.Signature(t.Context(), "serving_default")
	if err != nil {
		t.Fatal(err)
	}
	classify := func(s *eager.Scope) *eager.Handle {
		outputs, err := signature.Call(s, map[string]eager.Operand{"image": raw.Fill(s, []int{1, 8, 8, 1}, 0.5)})
		if err != nil {
			t.Fatal(err)
		}
		return outputs["probabilities"]
	}
	for _, name := range []string{cpu1, gpu0} {
		is(t, classify(s.On(name)), name, classify(s))
	}
}

func TestAStepFreesItsDeviceMemory(t *testing.T) {
	gpu := devicetest.NewAccelerator(gpu0)
	_, s := setUp(t, gpu)
	v := eager.NewVariable(s.On(gpu0), "v", 3.0)
	before := gpu.Live()
	var escaped *eager.Handle
	statustest.Want(t, s.Step(func(s *eager.Scope) error {
		s, tape := grad.Record(s)
		escaped = op.Mul(s, v, s.On(gpu0).Copy(2.0))
		gradients, err := tape.Gradient(escaped, v)
		if err == nil {
			v.AssignSub(s, gradients[0])
		}
		return err
	}), status.OK)
	if gpu.Live() > before {
		t.Errorf("%d values are live, and %d were before the step", gpu.Live(), before)
	}
	statustest.Want(t, escaped.Err(), status.FailedPrecondition, "step")
	is(t, v.Read(s), gpu0, 1.0)
}
