// Interop saves models and a checkpoint for tools/interop/check.py to load with TensorFlow.
//
//	go run ./internal/interop FOLDER
//
// Run it from the repository's root. Each model gets a folder with the SavedModel "model" and the checkpoint "golden",
// which holds SIGNATURE/input/KEY, and as SIGNATURE/output/KEY what the code gave before it was saved.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/tensor"
)

// example is an endpoint with a value for each input.
type example struct {
	tenon.Endpoint
	inputs []eager.Operand
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: interop FOLDER")
		os.Exit(2)
	}
	if err := saveAll(eager.NewScope(context.Background()), os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "interop:", err)
		os.Exit(1)
	}
}

func saveAll(s *eager.Scope, dir string) error {
	models := map[string][]example{"trained": trained(s), "tables": tables(s), "stateless": stateless()}
	if err := addLoaded(s, models); err != nil {
		return err
	}
	for name, examples := range models {
		if err := saveModel(s, filepath.Join(dir, name), examples); err != nil {
			return err
		}
	}
	variables := map[string]*eager.Variable{}
	for key, value := range map[string]eager.Operand{
		"layer/kernel": [][]float32{{1, 2, 3}, {4, 5, 6}}, "steps": int64(1) << 40, "words": []string{"", "tenon"},
		"flags": []bool{true, false}, "half": []tensor.F16{tensor.NewF16(0.5)}, "complex": complex(1,
			-2), "empty": []int32{},
	} {
		variables[key] = eager.NewVariable(s, key, value)
	}
	prefix := filepath.Join(dir, "checkpoint")
	// The second save replaces the first, which takes other steps.
	return cmp.Or(s.Err(), checkpoint.Save(s.Context(), prefix, nil), checkpoint.Save(s.Context(), prefix, variables))
}

func saveModel(s *eager.Scope, dir string, examples []example) error {
	var endpoints []tenon.Endpoint
	for _, e := range examples {
		endpoints = append(endpoints, e.Endpoint)
	}
	if err := tenon.Save(s.Context(), filepath.Join(dir, "model"), endpoints...); err != nil {
		return err
	}
	golden := map[string]*eager.Variable{}
	for _, e := range examples {
		keep := func(kind, key string, h *eager.Handle) {
			golden[cmp.Or(e.Key, "serving_default")+kind+key] = eager.NewVariable(s, key, h)
		}
		var in []*eager.Handle
		for i, spec := range e.Inputs {
			in = append(in, s.HandleAs(e.inputs[i], spec.DType))
			keep("/input/", spec.Key, in[i])
		}
		for i, h := range e.Body(s, in) {
			keep("/output/", e.Outputs[i], h)
		}
	}
	return checkpoint.Save(s.Context(), filepath.Join(dir, "golden"), golden)
}
