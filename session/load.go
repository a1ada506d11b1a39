package session

import (
	"context"
	"slices"

	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/internal/sessions"
)

// SavedModel is a session on a model's graph, which can still grow.
type SavedModel struct {
	*Session
	// Signatures say which tensors to feed and fetch, by key.
	Signatures map[string]Signature
	// MetaGraph is the serialized MetaGraphDef.
	MetaGraph []byte
}

// Signature is a way to call a model.
type Signature struct{ Inputs, Outputs map[string]graph.Output }

// Load reads the graph with these tags from a SavedModel's folder, restores all its variables, and runs its init ops.
// Without tags it takes the only graph, or else the one tagged "serve". Each load has its own state.
func Load(ctx context.Context, path string, tags []string, options ...Option) (*SavedModel, error) {
	o, err := collect(options)
	if err != nil {
		return nil, err
	}
	if len(tags) == 0 {
		tags = nil
	}
	saved, err := sessions.Read(ctx, path, tags)
	if err != nil {
		return nil, err
	}
	s, err := sessions.Load(ctx, new(graphdef.Graph), saved, o, nil)
	if err != nil {
		return nil, err
	}
	m := &SavedModel{(*Session)(s), map[string]Signature{}, slices.Clone(saved.MetaGraph)}
	for key, signature := range saved.Signatures {
		m.Signatures[key] = Signature{m.outputs(signature.Inputs), m.outputs(signature.Outputs)}
	}
	return m, nil
}

func (m *SavedModel) outputs(tensors []savedmodel.Tensor) map[string]graph.Output {
	outputs := make(map[string]graph.Output, len(tensors))
	for _, t := range tensors {
		outputs[t.Key] = m.Graph().Output(t.Name)
	}
	return outputs
}
