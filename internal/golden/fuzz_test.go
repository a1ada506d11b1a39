package golden

import (
	"context"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fuzztest"
	bounds "github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// A fuzzed graph runs on a small machine under small limits, so that an allocation which nothing checks stands out.
const (
	smallMachine = 256 << 20
	fuzzBudget   = 4 * smallMachine
)

var smallLimits = tenon.WithLimits(tenon.Limits{Memory: 8 << 20, Nodes: 20_000})

// survive checks that a graph gives results or a proper error. An endless loop or wait is a graph's right, so it is
// cancelled, and is a fault only if it ignores that.
func survive(t testing.TB, try func(ctx context.Context) error) {
	t.Helper()
	defer bounds.Pretend(smallMachine)()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	fuzztest.Check(t, fuzzBudget, func() error {
		// Truncated normals give up with this INTERNAL on purpose, as TensorFlow's do.
		if err := try(ctx); !strings.Contains(status.Message(err), "no sample between") {
			return err
		}
		return nil
	})
}

// opCases are the golden cases that succeed, and one made of each registered op's signature.
type opCases struct {
	byName map[string]record
	byOp   [][]string
}

func readOpCases(t testing.TB) opCases {
	cases, byOp := opCases{byName: map[string]record{}}, map[string][]string{}
	paths := archives(t, "ops")
	for _, family := range slices.Sorted(maps.Keys(paths)) {
		for _, r := range readArchive(t, paths[family]) {
			if op, _, _ := strings.Cut(r.Name, "/"); len(r.Codes) == 0 {
				cases.byName[r.Name], byOp[op] = r, append(byOp[op], r.Name)
			}
		}
	}
	for _, op := range supportedOps() {
		if r, ok := fromSignature(op); ok {
			cases.byName[r.Name], byOp[op] = r, append(byOp[op], r.Name)
		}
	}
	for _, op := range slices.Sorted(maps.Keys(byOp)) {
		cases.byOp = append(cases.byOp, byOp[op])
	}
	return cases
}

// find returns the named case, and one for any other name too.
func (c opCases) find(name string) record {
	if r, ok := c.byName[name]; ok {
		return r
	}
	hash := int(crc32.ChecksumIEEE([]byte(name)) >> 1)
	names := c.byOp[hash%len(c.byOp)]
	return c.byName[names[hash/len(c.byOp)%len(names)]]
}

// runChanged runs a case with the attributes and operands that some choices make of its own. Random ones from scratch
// would seldom get past an op's first check.
func runChanged(t testing.TB, r record, choices []byte) {
	t.Helper()
	graph, fed, m := r.graph(t), r.inputs(t), &mutator{choices: choices}
	asConstants := m.pick(3) == 1
	for _, node := range graph.GetNode() {
		if x := fed[node.GetName()]; x != nil {
			value := (*dense.Tensor)(x)
			node.Op, node.Attr = "Const", ops.Attrs{"dtype": value.DType(), "value": value}.Encode()
		}
	}
	m.graph(graph)
	inputs := tenon.Tensors{}
	for _, node := range graph.GetNode() {
		if x := m.valueOf(node); x != nil && fed[node.GetName()] != nil && !asConstants {
			node.Op, node.Attr = "Placeholder", ops.Attrs{"dtype": x.DType()}.Encode()
			inputs[node.GetName()] = (*tensor.Tensor)(x)
		}
	}
	data, err := proto.Marshal(graph)
	must(t, err)
	survive(t, func(ctx context.Context) error {
		model, err := tenon.LoadBytes(ctx, data, tenon.WithSignatures(), smallLimits)
		if err != nil {
			return err
		}
		signature, err := model.Subgraph(ctx, slices.Collect(maps.Keys(inputs)), r.Outputs)
		if err == nil {
			_, err = signature.Run(ctx, inputs)
		}
		return status.Annotate(err, "%s after %q", r.Name, m.log)
	})
}

func randomChoices(random *rand.Rand) []byte {
	choices := make([]byte, 48)
	for i := range choices {
		choices[i] = byte(random.Uint32())
	}
	return choices
}

// FuzzOps has a seed for each op, and so is also a property test of all.
func FuzzOps(f *testing.F) {
	cases, random := readOpCases(f), rand.New(rand.NewPCG(1, 2))
	for _, names := range cases.byOp {
		f.Add(names[random.IntN(len(names))], randomChoices(random))
	}
	f.Fuzz(func(t *testing.T, name string, choices []byte) { runChanged(t, cases.find(name), choices) })
}

// FuzzModel loads a file as a GraphDef or as a SavedModel with variables, and calls its signatures. Where it is a
// graph, the choices change its nodes too, since most changes of bytes only damage the file.
func FuzzModel(f *testing.F) {
	const largestSeed = 48 << 10
	var folders []fstest.MapFS
	paths, random := archives(f, "models"), rand.New(rand.NewPCG(3, 4))
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		files, _ := readModel(f, paths[name])
		for _, file := range []string{"graph.pb", "saved_model.pb"} {
			if files[file] != nil && len(files[file].Data) <= largestSeed {
				f.Add(files[file].Data, uint8(len(folders)), []byte{})
				f.Add(files[file].Data, uint8(len(folders)), randomChoices(random))
				folders = append(folders, files)
			}
		}
	}
	for _, family := range []string{"control", "composite", "datasets", "variables"} {
		records := readArchive(f, archives(f, "ops")[family])
		for range 24 {
			f.Add(withConstants(f, records[random.IntN(len(records))]), uint8(0), randomChoices(random))
		}
	}
	f.Add([]byte(`node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
		node { name: "y" op: "Relu" input: "x" attr { key: "T" value { type: DT_FLOAT } } }`), uint8(0), []byte{})
	f.Fuzz(func(t *testing.T, data []byte, folder uint8, choices []byte) {
		files := maps.Clone(folders[int(folder)%len(folders)])
		files["saved_model.pb"] = &fstest.MapFile{Data: rewired(data, choices)}
		survive(t, func(ctx context.Context) error { return loadAndCall(ctx, files) })
	})
}

func rewired(data, choices []byte) []byte {
	var file proto.Message
	saved, graph := new(pb.SavedModel), new(pb.GraphDef)
	switch {
	case len(choices) == 0:
		return data
	case proto.Unmarshal(data, saved) == nil && saved.GetSavedModelSchemaVersion() > 0 &&
		len(saved.GetMetaGraphs()) > 0:
		file, graph = saved, saved.GetMetaGraphs()[0].GetGraphDef()
	case proto.Unmarshal(data, graph) == nil:
		file = graph
	default:
		return data
	}
	(&mutator{choices: choices, rewires: true}).graph(graph)
	if changed, err := (proto.MarshalOptions{Deterministic: true}).Marshal(file); err == nil {
		return changed
	}
	return data
}

func loadAndCall(ctx context.Context, files fstest.MapFS) error {
	model, err := tenon.LoadFS(ctx, files, "saved_model.pb", smallLimits)
	if err != nil {
		return err
	}
	for _, key := range model.Signatures() {
		signature, err := model.Signature(ctx, key)
		if err == nil {
			_, err = signature.Run(ctx, zeros(signature.Inputs()))
		}
		if fuzztest.IsFault(err) {
			return err
		}
	}
	return nil
}

func zeros(specs []tenon.Spec) tenon.Tensors {
	inputs := tenon.Tensors{}
	for _, spec := range specs {
		shape := dense.Shape(spec.Shape).Clone()
		for i, size := range shape {
			if size < 0 {
				shape[i] = 2
			}
		}
		if shape.Len() > 1<<16 {
			continue
		}
		if x, err := dense.New(dense.DType(spec.DType), shape); err == nil {
			inputs[spec.Key] = (*tensor.Tensor)(x)
		}
	}
	return inputs
}
