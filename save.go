package tenon

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Endpoint is code to be saved as a signature.
type Endpoint struct {
	// Key is the signature's key. Empty means "serving_default".
	Key string
	// Inputs gives the Key, the DType and the Shape of each input of Body. A size of -1 is open, and so is the rank of
	// a nil shape: that of a scalar is tensor.Shape{}.
	Inputs []Spec
	// Outputs has a key for each result of Body.
	Outputs []string
	// Body is traced once, as by [eager.Trace].
	Body eager.Body
	// Frozen lists variables to mark as not trainable. Those that hold no floats or complex numbers never are.
	Frozen []*eager.Variable
}

// Endpoint returns the signature in the form that [Save] takes, so that a model can be saved after fine-tuning.
// Inputs that were optional are required in it.
func (s *Signature) Endpoint() Endpoint {
	trainable := s.model.TrainableVariables()
	e := Endpoint{Key: s.key, Inputs: s.Inputs(), Frozen: s.model.Variables()}
	e.Frozen = slices.DeleteFunc(e.Frozen, func(v *eager.Variable) bool { return slices.Contains(trainable, v) })
	for _, t := range s.outputs {
		e.Outputs = append(e.Outputs, t.Key)
	}
	e.Body = func(scope *eager.Scope, in []*eager.Handle) []*eager.Handle {
		inputs := make(map[string]eager.Operand, len(in))
		for i, h := range in[:min(len(in), len(s.inputs))] {
			inputs[s.inputs[i].Key] = h
		}
		outputs, err := s.Call(scope, inputs)
		results := make([]*eager.Handle, len(s.outputs))
		for i, t := range s.outputs {
			if results[i] = outputs[t.Key]; err != nil {
				results[i] = (*eager.Handle)(engine.Poisoned(err))
			}
		}
		return results
	}
	return e
}

// Save writes a SavedModel with the tag "serve" that [Load], TensorFlow's Python and C APIs and TensorFlow Serving
// can load. It has a signature for each endpoint, and the present state of the variables and lookup tables
// that they use.
//
// The folder may be missing, be empty or hold a SavedModel and nothing else; any other is FAILED_PRECONDITION. It is
// replaced atomically: if the program is killed at any moment, the old model or the new one is whole. Two programs
// must not save to one folder at once.
//
// The folder may be a URL of package vfs. Other readers than [Load] then find no model there for a moment of
// a replacement, but never a mixed one.
func Save(ctx context.Context, dir string, endpoints ...Endpoint) error {
	return status.Annotate(save(ctx, dir, endpoints), "saving the model %s", dir)
}

func save(ctx context.Context, dir string, endpoints []Endpoint) error {
	if len(endpoints) == 0 {
		return ops.Invalidf("there are no endpoints")
	}
	scope := (*engine.Scope)(eager.NewScope(ctx))
	var exports []savedmodel.Export
	frozen := map[*resource.Variable]bool{}
	for i, e := range endpoints {
		e.Key = cmp.Or(e.Key, defaultKey)
		if slices.ContainsFunc(exports, func(other savedmodel.Export) bool { return other.Key == e.Key }) {
			return ops.Invalidf("two endpoints have the key %q", e.Key)
		}
		export, err := e.trace(scope, fmt.Sprintf("signature%d", i))
		if err != nil {
			return status.Annotate(err, "endpoint %q", e.Key)
		}
		exports = append(exports, export)
		for _, v := range e.Frozen {
			frozen[(*engine.Handle)(v).Variable()] = true
		}
	}
	draft, err := savedmodel.NewDraft(exports, &ops.Env{Context: ctx}, func(v *resource.Variable) bool {
		return !frozen[v] && (v.DType().IsFloat() || v.DType().IsComplex())
	})
	if err != nil {
		return err
	}
	if local, _ := location.Local(dir); local != "" {
		if followed, err := filepath.EvalSymlinks(local); err == nil {
			dir = followed
		}
	}
	dir, release, err := durable.Claim(ctx, dir)
	if err != nil {
		return err
	}
	defer release()
	return draft.Write(durable.Until(ctx), dir)
}

// trace orders the function's parameters and results as Python passes them.
func (e Endpoint) trace(s *engine.Scope, name string) (savedmodel.Export, error) {
	var keys []string
	for _, spec := range e.Inputs {
		keys = append(keys, spec.Key)
	}
	export := savedmodel.Export{
		Key: e.Key, Inputs: savedmodel.InputOrder(keys), Outputs: slices.Sorted(slices.Values(e.Outputs)),
	}
	err := cmp.Or(checkKeys("input", export.Inputs), checkKeys("output", export.Outputs))
	switch {
	case e.Body == nil || len(e.Outputs) == 0:
		err = ops.Invalidf("it needs a body and at least one output")
	case strings.HasPrefix(e.Key, "__saved_model_"):
		err = ops.Invalidf("TensorFlow reserves such keys")
	}
	params := make([]ops.Info, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		params[i], err = paramOf(e.Inputs[slices.Index(keys, export.Inputs[i])])
	}
	if err != nil {
		return export, err
	}
	export.Function, err = s.Concretize(name, params, func(s *engine.Scope, in []*engine.Handle) []*engine.Handle {
		args := engine.Convert[eager.Handle](reordered(in, export.Inputs, keys))
		results := engine.Convert[engine.Handle](e.Body((*eager.Scope)(s), args))
		if len(results) != len(e.Outputs) {
			miscount := ops.Invalidf("there are %d keys for outputs, and the body gave %d", len(e.Outputs),
				len(results))
			return []*engine.Handle{engine.Poisoned(cmp.Or(engine.FirstFault(results), miscount))}
		}
		return reordered(results, e.Outputs, export.Outputs)
	}, false)
	return export, err
}

func checkKeys(what string, sorted []string) error {
	for i, key := range sorted {
		if key == "" || i > 0 && key == sorted[i-1] {
			return ops.Invalidf("each %s needs a key of its own, and they have %q", what, sorted)
		}
	}
	return nil
}

func paramOf(spec Spec) (ops.Info, error) {
	info := ops.Info{DType: dense.DType(spec.DType), Shape: dense.Shape(slices.Clone(spec.Shape))}
	if spec.Shape == nil {
		info.Shape = dense.AnyShape()
	}
	invalid := func(size int) bool { return size < dense.Unknown }
	feedable := info.DType.IsPlain() || spec.DType == tensor.String
	if !feedable || len(spec.Shape) > dense.MaxRank || slices.ContainsFunc(spec.Shape, invalid) {
		return info, ops.Invalidf("input %q can't be %v %v", spec.Key, spec.DType, spec.Shape)
	}
	return info, nil
}

// reordered returns the handles, which have the keys from, in the order of the keys to.
func reordered(handles []*engine.Handle, from, to []string) []*engine.Handle {
	result := make([]*engine.Handle, len(to))
	for i, key := range to {
		result[i] = handles[slices.Index(from, key)]
	}
	return result
}
