package faults

import (
	"context"
	"fmt"
	"testing"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

const width = 192 // Wide enough for several threads to share a product.

// network is a model each of whose versions has its own weights and its own graph, so that a mixture shows.
type network struct {
	version   int
	variables map[string]*eager.Variable
}

func waves(s *eager.Scope, rows int, phase float32) *eager.Handle {
	steps := op.Range(s, float32(0), float32(rows*width), float32(1))
	return op.Reshape(s, op.Mul(s, op.Sin(s, op.Add(s, steps, phase)), 0.1), rows, width)
}

func newNetwork(version int) network {
	s, n := eager.NewScope(context.Background()), network{version, map[string]*eager.Variable{}}
	for i := range 3 {
		name := fmt.Sprint("w", i)
		n.variables[name] = eager.NewVariable(s, name, waves(s, width, float32(3*version+i)))
	}
	return n
}

// apply has a constant to fold, weights to pack, a loop, and a shape that only a run can tell.
func (n network) apply(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
	folded := op.MatMul(s, n.variables["w0"], waves(s, width, float32(n.version)))
	looped, err := s.While(
		func(s *eager.Scope, in []*eager.Handle) *eager.Handle { return op.Less(s, in[0], 3) },
		func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			return []*eager.Handle{op.Add(s, in[0], 1), op.Tanh(s, op.MatMul(s, in[1], n.variables["w1"]))}
		}, 0, op.Relu(s, op.MatMul(s, in[0], folded)))
	if err != nil {
		return []*eager.Handle{eager.Poison(err)}
	}
	y := op.MatMul(s, looped[1], n.variables["w2"])
	positive := op.Sum(s, op.Cast(s, op.Less(s, float32(0), y), tensor.Int32))
	return []*eager.Handle{op.Add(s, y, op.Sum(s, op.Fill(s, float32(1e-9), positive)))}
}

func (n network) saveModel(ctx context.Context, dir string) error {
	x := tenon.Spec{Key: "x", DType: tensor.Float32, Shape: tensor.Shape{-1, width}}
	return tenon.Save(ctx, dir, tenon.Endpoint{Inputs: []tenon.Spec{x}, Outputs: []string{"y"}, Body: n.apply})
}

func batch(rows int) tenon.Tensors {
	return tenon.Tensors{"x": must(waves(eager.NewScope(context.Background()), rows, 0.5).Value())}
}

// saved returns a folder that holds the network.
func (n network) saved(t *testing.T) string {
	dir := t.TempDir()
	return must(dir, n.saveModel(t.Context(), dir))
}

func answer(t *testing.T, dir string, rows int) tenon.Tensors {
	return must(must(tenon.Load(t.Context(), dir)).Run(t.Context(), batch(rows)))
}

// keeping is a way to store a network under a name, and to read back all that tells its version.
type keeping struct {
	save func(n network, ctx context.Context, name string) error
	read func(t *testing.T, name string) tenon.Tensors
}

var keepings = map[string]keeping{
	"model": {network.saveModel, func(t *testing.T, dir string) tenon.Tensors { return answer(t, dir, 1) }},
	"checkpoint": {
		func(n network, ctx context.Context, prefix string) error {
			return checkpoint.Save(ctx, prefix, n.variables)
		},
		func(t *testing.T, prefix string) tenon.Tensors {
			r, values := must(checkpoint.Open(t.Context(), prefix)), tenon.Tensors{}
			for _, entry := range r.Entries() {
				values[entry.Key] = must(r.Read(entry.Key))
			}
			return must(values, r.Close())
		},
	},
}
