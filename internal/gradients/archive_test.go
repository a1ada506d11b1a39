package gradients

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
)

const goldenFolder = "../../testdata/gradients"

// golden is a function and its gradients by TensorFlow, as tools/gradients/harness.py writes and explains them.
type golden struct {
	Name  string
	Nodes []struct {
		Def    storedNode
		Inputs []int // Positions among the outputs of all nodes, as are Results.
	}
	Results                     []int
	Inputs                      []stored
	Variables                   []bool
	Seeds                       []stored // For each result.
	First, Weights              []stored // For each source, which is an input that is float or complex.
	Sparse                      []bool
	Second                      []stored // For each source and each seed.
	Smooth, AnyRank, AnyOperand bool
	Tolerance                   float64
}

// stored is a tensor, or nil for an absent gradient.
type stored struct{ *dense.Tensor }

func unmarshal(text []byte, message proto.Message) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil {
		return err
	}
	return proto.Unmarshal(data, message)
}

func (s *stored) UnmarshalJSON(text []byte) error {
	var message pb.TensorProto
	err := unmarshal(text, &message)
	if err == nil && string(text) != "null" {
		s.Tensor, err = wire.DecodeTensor(&message)
	}
	return err
}

type storedNode struct{ *pb.NodeDef }

func (n *storedNode) UnmarshalJSON(text []byte) error {
	n.NodeDef = new(pb.NodeDef)
	return unmarshal(text, n.NodeDef)
}

func readGoldens(t *testing.T) []*golden {
	paths, err := filepath.Glob(filepath.Join(goldenFolder, "*.json.gz"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no goldens: %v", err)
	}
	var all []*golden
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		var some []*golden
		text, err := gzip.NewReader(file)
		if err == nil {
			err = json.NewDecoder(text).Decode(&some)
		}
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		all = append(all, some...)
	}
	return all
}

func wrapAll(tensors []stored) []*eager.Handle {
	handles := make([]*eager.Handle, len(tensors))
	for i, t := range tensors {
		if t.Tensor != nil {
			handles[i] = (*eager.Handle)(engine.Wrap(t.Tensor))
		}
	}
	return handles
}

// arguments returns handles to some inputs, with variables made of those that the function takes so.
func (g *golden) arguments(s *eager.Scope, inputs []stored) []*eager.Handle {
	handles := wrapAll(inputs)
	for i, h := range handles {
		if g.Variables[i] {
			handles[i] = (*eager.Handle)(eager.NewVariable(s, "input", h))
		}
	}
	return handles
}

// sources returns the positions of the inputs that have gradients.
func (g *golden) sources() []int {
	return positions(len(g.Inputs), func(i int) bool {
		return g.Inputs[i].DType().IsFloat() || g.Inputs[i].DType().IsComplex()
	})
}

// forward carries out the function's ops.
func (g *golden) forward(s *eager.Scope, arguments []*eager.Handle) []*eager.Handle {
	var values []*engine.Handle
	for _, node := range g.Nodes {
		if node.Def.GetOp() == "Placeholder" {
			values, arguments = append(values, core(arguments[0])), arguments[1:]
			continue
		}
		var o *engine.Operation
		n, err := ops.NewNode("", node.Def.GetOp(), node.Def.GetAttr())
		if err == nil {
			o, err = engine.NewOperation(n)
		}
		if err != nil {
			return slices.Repeat([]*eager.Handle{eager.Poison(err)}, len(g.Results))
		}
		values = (*engine.Scope)(s).Apply(o, pick(values, node.Inputs), values)
	}
	return engine.Convert[eager.Handle](pick(values, g.Results))
}

// tolerance returns the golden's own, or one for the least precise of its dtypes.
func (g *golden) tolerance() float64 {
	if g.Tolerance != 0 {
		return g.Tolerance
	}
	return map[int]float64{2: 3e-2, 4: 1e-4, 8: 1e-9}[g.precision()]
}

// precision returns the size in bytes of the smallest float among the inputs and the results.
func (g *golden) precision() int {
	least := 8
	for _, t := range slices.Concat(pick(g.Inputs, g.sources()), g.Seeds) {
		size := t.DType().Size()
		if t.DType().IsComplex() {
			size /= 2
		}
		least = min(least, size)
	}
	return least
}
