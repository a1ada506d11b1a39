package golden

import (
	"os"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/compile"
	"github.com/tenon-ml/tenon/internal/simd"
)

// TestModels has a subtest for each model and setting, such as TestModels/resnet/plain.
func TestModels(t *testing.T) {
	settings := map[string][]tenon.Option{
		"optimised":  {tenon.WithThreads(3)},
		"one_thread": {tenon.WithThreads(1)},
		"plain":      {tenon.WithoutOptimizations(compile.Optimisations()...)},
	}
	for name, path := range archives(t, "models") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files, calls := readModel(t, path)
			for setting, options := range settings {
				t.Run(setting, func(t *testing.T) {
					model, err := tenon.LoadFS(t.Context(), files, rootOf(files), options...)
					must(t, err)
					checkCalls(t, model, calls)
				})
			}
		})
	}
}

// rootOf returns the name by which to load a model's files.
func rootOf(files fstest.MapFS) string {
	if files["graph.pb"] != nil {
		return "graph.pb"
	}
	return "."
}

func readModel(t testing.TB, path string) (files fstest.MapFS, calls []record) {
	files = fstest.MapFS{}
	for _, r := range readArchive(t, path) {
		if len(r.Outputs) == 0 {
			files[r.Name] = &fstest.MapFile{Data: r.content()}
		} else {
			calls = append(calls, r)
		}
	}
	if len(calls) == 0 {
		t.Fatal("the archive has no calls")
	}
	return files, calls
}

// checkCalls makes the calls in order, since some change the model's state. It looks at the outputs only at the end,
// to catch any that a later call overwrites.
func checkCalls(t *testing.T, model *tenon.Model, calls []record) {
	outputs, errs := make([]tenon.Tensors, len(calls)), make([]error, len(calls))
	for i, call := range calls {
		signature, err := model.Signature(t.Context(), call.Name)
		must(t, err)
		outputs[i], errs[i] = signature.Run(t.Context(), call.inputs(t))
	}
	for i, call := range calls {
		if err := call.verdict(t, outputs[i], errs[i]); err != nil {
			t.Errorf("call %d, of %s: %v", i, call.Name, err)
		}
	}
}

// TestOtherInstructionSets reruns the goldens that reach tuned kernels, in a process for each set.
func TestOtherInstructionSets(t *testing.T) {
	for _, set := range simd.Available() {
		if set == simd.Active() {
			continue
		}
		t.Run(set.String(), func(t *testing.T) {
			t.Parallel()
			pattern := "^TestModels$/./^optimised$|^TestOps$/^(elementwise|linalg|nn|reduction)$"
			command := exec.CommandContext(t.Context(), os.Args[0], "-test.run", pattern)
			command.Env = append(command.Environ(), "TENON_ISA="+set.String())
			if out, err := command.CombinedOutput(); err != nil {
				t.Errorf("%v:\n%s", err, out)
			}
		})
	}
}
