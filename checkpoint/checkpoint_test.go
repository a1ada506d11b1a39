package checkpoint_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/durable/durabletest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
	"github.com/tenon-ml/tenon/vfs"
)

type variables = map[string]*eager.Variable

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var wantFailure = statustest.Want

// versioned returns two variables that are full of a number.
func versioned(s *eager.Scope, version int) variables {
	return variables{"a": eager.NewVariable(s, "a", op.Fill(s, version, 5000)), "b": eager.NewVariable(s, "b", version)}
}

func loader(t *testing.T) func(dir string) int {
	return func(dir string) int {
		s := eager.NewScope(t.Context())
		v := versioned(s, 0)
		check(t, checkpoint.Restore(t.Context(), vfs.Join(dir, "run"), v))
		a, _ := eager.Data[int32](v["a"].Read(s))
		b, _ := eager.Item[int32](v["b"].Read(s))
		if slices.Min(a) != b || slices.Max(a) != b {
			t.Fatalf("version %d is mixed with %d", b, a[0])
		}
		return int(b)
	}
}

func TestAFaultAtAnyChangeLeavesOneCheckpointWhole(t *testing.T) {
	save := func(d durable.Disk, dir string, version int) error {
		return bundle.Save(d, vfs.Join(dir, "run"), map[string]*dense.Constant{
			"a": dense.Share(dense.Vector(slices.Repeat([]int32{int32(version)}, 5000)...)),
			"b": dense.Share(dense.Scalar(int32(version))),
		})
	}
	durabletest.Sweep(t, save, loader(t))
	durabletest.Sweep(t, save, loader(t), "link")
	inStore := func(dir string) string { return "ram://checkpoints" + filepath.ToSlash(dir) }
	durabletest.Sweep(t, func(d durable.Disk, dir string, version int) error { return save(d, inStore(dir), version) },
		func(dir string) int { return loader(t)(inStore(dir)) })
}

func TestAKillLeavesOneCheckpointWhole(t *testing.T) {
	durabletest.Kill(t, func(dir string, version int) error {
		return checkpoint.Save(t.Context(), filepath.Join(dir, "run"), versioned(eager.NewScope(t.Context()), version))
	}, loader(t))
}

func TestSavesAtOnceLeaveJustTheUsualFiles(t *testing.T) {
	dir, s := filepath.Join(t.TempDir(), "new"), eager.NewScope(t.Context())
	var group sync.WaitGroup
	for version := range 4 {
		group.Go(func() {
			check(t, checkpoint.Save(t.Context(), filepath.Join(dir, "run"), versioned(s, version)))
			loader(t)(dir)
		})
	}
	group.Wait()
	if files, _ := os.ReadDir(dir); fmt.Sprint(files) != "[- run.data-00000-of-00001 - run.index]" {
		t.Errorf("got %v", files)
	}
}

func TestRestoreIsAllOrNothing(t *testing.T) {
	ctx, s, prefix := t.Context(), eager.NewScope(t.Context()), filepath.Join(t.TempDir(), "run")
	check(t, checkpoint.Save(ctx, prefix, versioned(s, 1)))
	v := versioned(s, 2)
	wrong := variables{"a": v["a"], "b": eager.NewVariable(s, "b", []int{1})}
	wantFailure(t, checkpoint.Restore(ctx, prefix, wrong), status.InvalidArgument, `"b" is stored as int32 []`)
	wrong["b"], wrong["c"] = eager.NewVariable(s, "b", 1.0), v["b"]
	wantFailure(t, checkpoint.Restore(ctx, prefix, wrong), status.NotFound, `"c" is missing`, "float32")
	wantFailure(t, checkpoint.Restore(ctx, prefix+"x", v), status.NotFound, "runx.index")
	wantFailure(t, checkpoint.Restore(ctx, prefix, variables{"a": nil}), status.InvalidArgument, "nil")

	data, err := os.ReadFile(prefix + ".data-00000-of-00001")
	check(t, err)
	data[len(data)-1]++
	check(t, os.WriteFile(prefix+".data-00000-of-00001", data, 0o600))
	wantFailure(t, checkpoint.Restore(ctx, prefix, v), status.DataLoss, `"b"`)
	if a, _ := eager.Data[int32](v["a"].Read(s)); a[0] != 2 {
		t.Error("a failed restore changed a variable")
	}
}

func TestARefusedSaveKeepsTheOldCheckpoint(t *testing.T) {
	dir, s := t.TempDir(), eager.NewScope(t.Context())
	prefix, v := filepath.Join(dir, "run"), versioned(s, 2)
	check(t, checkpoint.Save(t.Context(), prefix, versioned(s, 1)))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	wantFailure(t, checkpoint.Save(ended, prefix, v), status.Cancelled)
	wantFailure(t, checkpoint.Save(t.Context(), prefix, variables{"": v["a"]}), status.InvalidArgument, "key")
	wantFailure(t, checkpoint.Save(t.Context(), dir+"/", v), status.InvalidArgument, "prefix")
	wantFailure(t, checkpoint.Save(t.Context(), "", v), status.InvalidArgument, "empty")
	if got := loader(t)(dir); got != 1 {
		t.Errorf("got version %d", got)
	}
}

func TestReleasedCheckpointsRead(t *testing.T) {
	releases, err := filepath.Glob("../testdata/released/*")
	if err != nil || len(releases) == 0 {
		t.Fatal(releases, err)
	}
	want := map[string]*dense.Tensor{
		"layer/kernel": dense.Of([]float32{1, 2, 3, 4, 5, 6}, 2, 3), "steps": dense.Scalar[int64](1 << 40),
		"words": dense.Vector("", "tenon"), "flags": dense.Vector(true, false), "complex": dense.Scalar(1 - 2i),
		"half": dense.Vector(dense.ToF16(0.5)), "empty": dense.Vector[int32](),
	}
	for _, release := range releases {
		r, err := checkpoint.Open(t.Context(), filepath.Join(release, "checkpoint"))
		check(t, err)
		const entries = "[{complex complex128 []} {empty int32 [0]} {flags bool [2]} {half float16 [1]} " +
			"{layer/kernel float32 [2,3]} {steps int64 []} {words string [2]}]"
		if got := fmt.Sprint(r.Entries()); got != entries {
			t.Errorf("%s: got %s", release, got)
		}
		got := map[string]*tensor.Tensor{}
		for key := range want {
			got[key], err = r.Read(key)
			check(t, err)
		}
		_, err = r.Read("bias")
		wantFailure(t, err, status.NotFound, "bias")
		check(t, r.Close())
		for key := range want {
			if !dense.Identical((*dense.Tensor)(got[key]), want[key]) {
				t.Errorf("%s, %s: got %v, want %v", release, key, got[key], want[key])
			}
		}
	}
}

// newTraining returns all the state of a network with dropout and of its optimiser, and a function that takes steps.
func newTraining(t *testing.T, seed int64, traced bool) (variables, func(steps int)) {
	s := eager.NewContext(eager.Config{}).NewScope(t.Context())
	w := nn.NewWeights(s, seed)
	net := nn.Sequential{
		nn.NewDense(w, "hidden", 2, 16, nn.WithActivation(op.Tanh)), nn.NewBatchNorm(w, "norm", 16),
		nn.NewDropout(w, "dropout", 0.3), nn.NewDense(w, "out", 16, 2),
	}
	adam := optim.NewAdamW(s, w.Trainable(), 0.01, optim.WithSchedule(optim.Cosine(20, 0.1)))
	body := func(s *eager.Scope, _ []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{adam.Minimize(s, func(s *eager.Scope) *eager.Handle {
			return nn.CrossEntropy(s, net.Apply(s, [][]float32{{0, 1}, {1, 1}, {1, 0}}, nn.Training), []int{1, 0, 1})
		})}
	}
	state, f := adam.Variables(), eager.Trace(body)
	maps.Copy(state, w.Variables())
	return state, func(steps int) {
		for range steps {
			if traced {
				_, err := f.Call(s)
				check(t, err)
			} else {
				check(t, body(s, nil)[0].Err())
			}
		}
	}
}

func TestResumedTrainingContinuesBitForBit(t *testing.T) {
	for _, traced := range []bool{false, true} {
		s, prefix := eager.NewScope(t.Context()), filepath.Join(t.TempDir(), "run")
		want, train := newTraining(t, 1, traced)
		train(5)
		check(t, checkpoint.Save(t.Context(), prefix, want))
		train(5)
		got, resume := newTraining(t, 2, traced)
		check(t, checkpoint.Restore(t.Context(), prefix, got))
		resume(5)
		for key := range want {
			a, err := got[key].Read(s).Value()
			check(t, err)
			if b, _ := want[key].Read(s).Value(); !dense.Identical((*dense.Tensor)(a), (*dense.Tensor)(b)) {
				t.Errorf("%s (traced: %v): got %v, want %v", key, traced, a, b)
			}
		}
	}
}
