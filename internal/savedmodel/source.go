package savedmodel

import (
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// NewSource returns the graph and its functions, ready for computations to be imported from them.
func (m *Model) NewSource(registry *ops.Registry) (*ir.Source, error) {
	return ir.NewSource(m.Graph, m.FindFunction, registry)
}

// FindFunction is the model's ir.Library.
func (m *Model) FindFunction(name string) (*pb.FunctionDef, error) {
	if !m.HasFunction(name) {
		return nil, nil
	}
	return m.Function(name)
}

// Corrected lets the graph overrule a signature, which in old models may declare a scalar for any shape.
func (m *Model) Corrected(source *ir.Source, declared []Tensor) []Tensor {
	const firstTrusted = 22
	old := m.Graph.GetVersions().GetProducer() < firstTrusted
	tensors := make([]Tensor, len(declared))
	for i, t := range declared {
		if info, err := source.Describe(t.Name); err == nil {
			if t.DType = info.DType; info.Shape.HasRank() || old && t.Shape.Rank() == 0 {
				t.Shape = info.Shape
			}
		}
		tensors[i] = t
	}
	return tensors
}
