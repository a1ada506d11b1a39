package tenon

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

const defaultKey = "serving_default"

// Tensors are the inputs or outputs of a call, by key.
type Tensors map[string]*tensor.Tensor

// Model is a loaded SavedModel or GraphDef, with its state. It is safe for concurrent use: calls run side by side,
// except that those which write state take turns.
type Model struct {
	saved      *savedmodel.Model
	source     *ir.Source
	config     plan.Config
	checkpoint *savedmodel.Restorer
	assets     map[string]*dense.Tensor
	declared   map[string]*savedmodel.Signature
	defaultKey string // Empty if there is no obvious one.
	writing    resource.Turns
	anyShapes  bool // Inputs need not have the shapes that the signatures declare.

	mu         sync.RWMutex
	signatures map[string]*Signature
	variables  map[*resource.Variable]modelVariable
}

// Run calls the default signature: "serving_default", or the only one. See [Signature.Run].
func (m *Model) Run(ctx context.Context, inputs Tensors) (Tensors, error) {
	s, err := m.Signature(ctx, "")
	if err != nil {
		return nil, err
	}
	return s.Run(ctx, inputs)
}

// Signatures returns the keys of the model's signatures, sorted. A GraphDef has one, "serving_default", from its
// placeholders to the tensors that nothing uses.
func (m *Model) Signatures() []string { return slices.Sorted(maps.Keys(m.declared)) }

// Signature returns the signature with a key, or for "" the default one. One that the load left out is compiled now,
// and its variables are read from the model's files, which ctx can stop.
func (m *Model) Signature(ctx context.Context, key string) (*Signature, error) {
	if key == "" {
		key = m.defaultKey
	}
	m.mu.RLock()
	s := m.signatures[key]
	m.mu.RUnlock()
	if s != nil {
		return s, nil
	}
	s, err := m.prepare(ctx, key)
	if err == nil {
		err = m.restore(ctx, s.whole)
	}
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.signatures[key] == nil {
		m.signatures[key] = s
	}
	return m.signatures[key], nil
}

// prepare compiles a signature, whose state is yet to be restored.
func (m *Model) prepare(ctx context.Context, key string) (*Signature, error) {
	if key == "" {
		key = m.defaultKey
	}
	switch declared := m.declared[key]; {
	case declared != nil:
		return m.newSignature(ctx, key, declared)
	case len(m.declared) == 0:
		return nil, status.Errorf(status.NotFound, "the model has no signatures; name the tensors to feed and fetch")
	case key == "":
		return nil, status.Errorf(status.InvalidArgument, "the model has no default signature; choose one of %q",
			m.Signatures())
	}
	return nil, status.Errorf(status.NotFound, "the model has no signature %q; it has %q", key, m.Signatures())
}

// Subgraph returns a signature from any tensors of the graph to any others. Their names, such as "x" or "split:1",
// are its keys. It compiles, and may read variables from the model's files, so keep the result.
func (m *Model) Subgraph(ctx context.Context, feeds, fetches []string) (*Signature, error) {
	describe := func(names []string) []savedmodel.Tensor {
		var tensors []savedmodel.Tensor
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			tensors = append(tensors, savedmodel.Tensor{Key: name, Name: name, Shape: dense.AnyShape()})
		}
		return tensors
	}
	s, err := m.newSignature(ctx, "", &savedmodel.Signature{Inputs: describe(feeds), Outputs: describe(fetches)})
	if err == nil {
		err = m.restore(ctx, s.whole)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// open gives a server what it needs of a model that has just been loaded.
func (m *Model) open(ctx context.Context, served *savedmodel.Served) {
	m.anyShapes, served.Model = true, m.saved
	served.Writes = func(key string) bool {
		s, err := m.Signature(ctx, key)
		return err != nil || s.whole.Writes()
	}
}

func (m *Model) compile(ctx context.Context, request ir.Request) (*plan.Function, error) {
	g, err := m.source.Import(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := plan.Check(g); err != nil {
		return nil, err
	}
	return plan.NewFunction(ctx, g, m.config)
}

// restore gives the resources that the functions use their stored values, unless they have had them.
func (m *Model) restore(ctx context.Context, functions ...*plan.Function) error {
	var targets []savedmodel.Target
	for _, f := range functions {
		for _, handle := range f.Handles() {
			targets = append(targets, savedmodel.Target{Node: handle.Node, Handle: handle.Tensor})
		}
	}
	return m.checkpoint.RestoreIn(ctx, m.config.Env, m.config.Threads, targets)
}
