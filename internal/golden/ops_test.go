package golden

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// TestOps has a subtest for each family and op, such as TestOps/nn/Conv2D.
func TestOps(t *testing.T) {
	for family, path := range archives(t, "ops") {
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			byOp := map[string][]record{}
			for _, r := range readArchive(t, path) {
				op, _, _ := strings.Cut(r.Name, "/")
				byOp[op] = append(byOp[op], r)
			}
			for op, cases := range byOp {
				t.Run(op, func(t *testing.T) {
					for _, r := range cases {
						checkCase(t, r)
					}
				})
			}
		})
	}
}

// checkCase runs a case with its inputs fed, and again with them as constants, which the compiler folds or packs.
func checkCase(t *testing.T, r record) {
	got, err := runGraph(t, r.content(), r.Inputs, r.Outputs, r.inputs(t))
	if err := r.verdict(t, got, err); err != nil {
		t.Errorf("%s: %v", r.Name, err)
		return
	}
	got, err = runGraph(t, withConstants(t, r), nil, r.Outputs, nil)
	if err := r.verdict(t, got, err); err != nil {
		t.Errorf("%s, on constants: %v", r.Name, err)
	}
}

func runGraph(t *testing.T, graph []byte, feeds, fetches []string, inputs tenon.Tensors) (tenon.Tensors, error) {
	model, err := tenon.LoadBytes(t.Context(), graph, tenon.WithSignatures())
	if err != nil {
		return nil, err
	}
	signature, err := model.Subgraph(t.Context(), feeds, fetches)
	if err != nil {
		return nil, err
	}
	return signature.Run(t.Context(), inputs)
}

func withConstants(t testing.TB, r record) []byte {
	graph := r.graph(t)
	for _, node := range graph.GetNode() {
		if i := slices.Index(r.Inputs, node.GetName()); i >= 0 {
			value := &pb.AttrValue{Value: &pb.AttrValue_Tensor{Tensor: r.proto(t, i)}}
			node.Op, node.Input = "Const", nil
			node.Attr = ops.Attrs{"dtype": node.GetAttr()["dtype"], "value": value}.Encode()
		}
	}
	data, err := proto.Marshal(graph)
	must(t, err)
	return data
}
