package tenon

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/replay"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Call is like [Signature.Run] on a scope, so that the model can be part of a larger computation. Go values take
// the dtypes of their inputs.
//
// If scope neither records nor traces, the compiled model runs. Otherwise its ops are applied to scope one by one:
// a tape then gives gradients for the inputs and for [Model.Variables], and a trace refers to those variables.
// Such a call doesn't take turns with others that write state, and its ops have the files and the logger of scope.
// It is UNIMPLEMENTED for TensorFlow 1's control flow, and for a signature that opens an asset each time it runs.
func (s *Signature) Call(scope *eager.Scope, inputs map[string]eager.Operand) (map[string]*eager.Handle, error) {
	args, omitted, err := s.bindHandles(scope, inputs)
	if err != nil {
		return nil, err
	}
	results, err := s.apply((*engine.Scope)(scope), args, omitted)
	if err != nil {
		return nil, s.blame(err)
	}
	outputs := make(map[string]*eager.Handle, len(results))
	for i, h := range results {
		outputs[s.outputs[i].Key] = (*eager.Handle)(h)
	}
	return outputs, nil
}

// bindHandles has bind check and order tensors without elements, which stand for the handles.
func (s *Signature) bindHandles(scope *eager.Scope, inputs map[string]eager.Operand) ([]*engine.Handle, []int, error) {
	standIns, handles := make(Tensors, len(inputs)), make(map[*dense.Tensor]*engine.Handle, len(inputs))
	for _, key := range slices.Sorted(maps.Keys(inputs)) {
		var want savedmodel.Tensor
		for _, t := range s.inputs {
			if t.Key == key || s.byName() && t.Key == otherSpelling(key) {
				want = t
			}
		}
		h := (*engine.Handle)(scope.HandleAs(inputs[key], tensor.DType(want.DType)))
		standIn, shape := new(dense.Tensor), h.Shape()
		if !shape.HasRank() {
			shape = want.Shape
		}
		if err := h.Err(); err != nil {
			return nil, nil, s.blame(status.Annotate(err, "input %q", key))
		}
		standIn.Describe(h.DType(), shape)
		standIns[key], handles[standIn] = (*tensor.Tensor)(standIn), h
	}
	operands, omitted, err := s.bind(standIns, nil)
	args := make([]*engine.Handle, len(operands))
	for i, t := range operands {
		if args[i] = handles[t]; args[i] == nil {
			args[i] = engine.Wrap(t) // A default.
		}
	}
	return args, omitted, err
}

func (s *Signature) apply(scope *engine.Scope, args []*engine.Handle, omitted []int) ([]*engine.Handle, error) {
	if scope.Trace() != nil || scope.Recording() || scope.Abroad() {
		p, err := s.program(scope.Cancellation(), omitted)
		if err != nil {
			return nil, err
		}
		return p.Run(scope, args)
	}
	out := make([]dense.DType, len(s.outputs))
	for i, t := range s.outputs {
		out[i] = t.DType
	}
	return scope.RunPlan("the call", func(ctx context.Context, operands, results []*dense.Tensor) error {
		return s.run(ctx, omitted, operands, results)
	}, args, out)
}

// program returns the ops of the signature that lacks the omitted inputs.
func (s *Signature) program(ctx context.Context, omitted []int) (*replay.Program, error) {
	if omitted != nil { // The defaults may use variables that are yet to be restored.
		if _, err := s.without(ctx, omitted); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key, m := fmt.Sprint(omitted), s.model
	if p := s.replays[key]; p != nil {
		return p, nil
	}
	var feeds []replay.Feed
	for _, t := range s.given(omitted) {
		feeds = append(feeds, replay.Feed{Name: t.Name, DType: t.DType})
	}
	assets := make(map[string]error, len(m.assets))
	for name, path := range m.saved.Assets {
		assets[name] = status.Errorf(status.Unimplemented,
			"a signature that opens an asset (%s) as it runs can't be recorded, traced or saved", path)
	}
	config := replay.Config{Library: m.saved.FindFunction, Env: m.config.Env, Off: m.config.Off}
	p, err := replay.OfGraph(ctx, config, m.saved.Graph, feeds, m.request(nil, s.outputs).Fetches, assets)
	if err != nil {
		return nil, err
	}
	if s.replays == nil || len(s.replays) == maxVariants {
		s.replays = map[string]*replay.Program{}
	}
	s.replays[key] = p
	return p, nil
}
