package tenon

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/replay"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/internal/telemetry"
	"github.com/tenon-ml/tenon/metrics"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Spec describes an input or an output of a signature.
//
// A sparse tensor with the key K is passed as K.indices, K.values and K.dense_shape, a ragged one as K.values,
// K.row_splits, K.row_splits_1 and so on, and any other composite as K.0, K.1 and so on.
type Spec struct {
	Key   string // Its key in Tensors.
	Name  string // Its tensor in the graph.
	DType tensor.DType
	Shape tensor.Shape // Nil if even the rank is open.
	// Optional says that an input has a default.
	Optional bool
}

// maxVariants bounds the sets of omitted inputs that a signature keeps code for.
const maxVariants = 64

// Signature is one way to call a model. It is safe for concurrent use.
type Signature struct {
	model           *Model
	key             string // Empty for a subgraph.
	inputs, outputs []savedmodel.Tensor
	whole           *plan.Function // It takes every input.
	successes       *metrics.Counter

	mu      sync.Mutex
	partial map[string]*plan.Function  // By which inputs are left to the graph's defaults.
	replays map[string]*replay.Program // Likewise.
}

func (m *Model) newSignature(ctx context.Context, key string, declared *savedmodel.Signature) (*Signature, error) {
	s := &Signature{model: m, key: key, partial: map[string]*plan.Function{}, successes: telemetry.Runs(nil)}
	var err error
	if s.whole, err = m.compile(ctx, m.request(declared.Inputs, declared.Outputs)); err != nil {
		return nil, s.blame(err)
	}
	s.inputs, s.outputs = m.saved.Corrected(m.source, declared.Inputs), m.saved.Corrected(m.source, declared.Outputs)
	return s, nil
}

func (m *Model) request(inputs, outputs []savedmodel.Tensor) ir.Request {
	r := ir.Request{Fixed: m.assets}
	for _, t := range inputs {
		r.Feeds = append(r.Feeds, t.Name)
	}
	for _, t := range outputs {
		r.Fetches = append(r.Fetches, t.Name)
	}
	return r
}

// Inputs describes the inputs, sorted by key.
func (s *Signature) Inputs() []Spec { return specs(s.inputs) }

// Outputs describes the outputs, sorted by key.
func (s *Signature) Outputs() []Spec { return specs(s.outputs) }

func specs(tensors []savedmodel.Tensor) []Spec {
	list := make([]Spec, len(tensors))
	for i, t := range tensors {
		list[i] = Spec{Key: t.Key, Name: t.Name, DType: tensor.DType(t.DType), Optional: t.Optional}
		if t.Shape.HasRank() {
			list[i].Shape = append(tensor.Shape{}, t.Shape...)
		}
	}
	return list
}

// Run computes the outputs. It only reads the inputs, during the call, and the outputs are the caller's own.
// It stops soon after ctx ends, and leaves the model usable.
//
// The first call with each set of input shapes compiles a plan for them, and so takes longer.
func (s *Signature) Run(ctx context.Context, inputs Tensors) (Tensors, error) {
	const usual = 8 // So many operands and results stay off the heap.
	operands, omitted, err := s.bind(inputs, make([]*dense.Tensor, 0, usual))
	if err != nil {
		telemetry.Runs(err).Add(1)
		return nil, err
	}
	results := make([]*dense.Tensor, 0, usual)
	for range s.outputs {
		results = append(results, nil)
	}
	if err := s.run(ctx, omitted, operands, results); err != nil {
		telemetry.Runs(err).Add(1)
		return nil, s.explain(err, inputs)
	}
	s.successes.Add(1)
	outputs := make(Tensors, len(results))
	for i, t := range results {
		outputs[s.outputs[i].Key] = (*tensor.Tensor)(t)
	}
	return outputs, nil
}

// run runs the compiled function that lacks the omitted inputs.
func (s *Signature) run(ctx context.Context, omitted []int, operands, results []*dense.Tensor) (err error) {
	f := s.whole
	if omitted != nil {
		if f, err = s.without(ctx, omitted); err != nil {
			return err
		}
	}
	if f.Writes() {
		var turn *resource.Turn
		if ctx, turn, err = s.model.writing.Take(ctx); err != nil {
			return status.Annotate(err, "the run was stopped while it waited for another")
		}
		defer turn.Yield()
	}
	return f.Run(ctx, operands, results)
}

// given returns the inputs other than those at some positions.
func (s *Signature) given(omitted []int) (given []savedmodel.Tensor) {
	for i, t := range s.inputs {
		if !slices.Contains(omitted, i) {
			given = append(given, t)
		}
	}
	return given
}

// without returns the function that leaves the inputs at some positions to the graph's defaults.
func (s *Signature) without(ctx context.Context, omitted []int) (*plan.Function, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := fmt.Sprint(omitted)
	if f := s.partial[key]; f != nil {
		return f, nil
	}
	f, err := s.model.compile(ctx, s.model.request(s.given(omitted), s.outputs))
	if err == nil {
		err = s.model.restore(ctx, f)
	}
	if err != nil {
		return nil, err
	}
	if len(s.partial) == maxVariants {
		clear(s.partial)
	}
	s.partial[key] = f
	return f, nil
}

func (s *Signature) blame(err error) error {
	if s.key == "" {
		return err
	}
	return status.Annotate(err, "signature %q", s.key)
}
