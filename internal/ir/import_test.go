package ir_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

type (
	builder = graphtest.Builder
	ref     = graphtest.Ref
)

var oneFloat = []dense.DType{dense.Float32}

// imported returns the graph from the input "x" to what build returns.
func imported(build func(b *builder, x ref) ref) (*ir.Graph, error) {
	b := graphtest.New()
	y := build(b, b.Input("x", dense.Float32))
	source, err := ir.NewSource(b.Graph, nil, kernels.Registry())
	if err != nil {
		return nil, err
	}
	g, err := source.Import(context.Background(), ir.Request{Feeds: []string{"x"}, Fetches: []string{y.Name}})
	if err != nil {
		return nil, err
	}
	return g, g.Fault()
}

func call(b *builder, f *pb.NameAttrList, args ...ref) ref {
	return b.Op("PartitionedCall", args, ops.Attrs{"f": f, "Tout": oneFloat})
}

func last(b *builder) *pb.NodeDef { return b.Graph.GetNode()[len(b.Graph.GetNode())-1] }

func TestMalformedGraphs(t *testing.T) {
	named := func(name string) ref { return ref{Name: name, DType: dense.Float32} }
	for says, c := range map[string]struct {
		code  status.Code
		build func(b *builder, x ref) ref
	}{
		`two nodes are named "x"`: {status.InvalidArgument, func(b *builder, x ref) ref {
			return b.Op("Neg", x, graphtest.Named("x"))
		}},
		"depends on itself": {status.InvalidArgument, func(b *builder, _ ref) ref {
			return b.Op("Neg", b.Op("Abs", named("y")), graphtest.Named("y"))
		}},
		`no node "absent"`: {status.InvalidArgument, func(b *builder, _ ref) ref { return b.Op("Neg", named("absent")) }},
		`no tensor "y:1"`: {status.InvalidArgument, func(b *builder, x ref) ref {
			b.Op("Neg", x, graphtest.Named("y"))
			return b.Op("Neg", named("y:1"))
		}},
		"input 1 must be float32, and is int32": {status.InvalidArgument, func(b *builder, x ref) ref {
			return b.Op("Mul", x, 1)
		}},
		"want 2 inputs, got 1": {status.InvalidArgument, func(b *builder, x ref) ref { return b.Op("Mul", x) }},
		`attribute "T" must be of kind type`: {status.InvalidArgument, func(b *builder, x ref) ref {
			y := b.Op("Neg", x)
			last(b).Attr["T"] = ops.Attr(1)
			return y
		}},
		`no function "absent"`: {status.NotFound, func(b *builder, x ref) ref {
			return call(b, &pb.NameAttrList{Name: "absent"}, x)
		}},
		"want the results [float32], got [bool]": {status.InvalidArgument, func(b *builder, x ref) ref {
			return call(b, b.Function(oneFloat, func(f *builder, a []ref) []ref { return []ref{f.Op("IsNan", a)} }), x)
		}},
		"recursive": {status.Unimplemented, func(b *builder, x ref) ref {
			self := &pb.NameAttrList{Name: "function_0"}
			return call(b, b.Function(oneFloat, func(f *builder, a []ref) []ref { return []ref{call(f, self, a...)} }), x)
		}},
		"not in a loop": {status.InvalidArgument, func(b *builder, x ref) ref {
			return b.Op("Exit", b.Op("Exit", b.Op("Enter", x, ops.Attrs{"frame_name": "f"})))
		}},
	} {
		if _, err := imported(c.build); status.CodeOf(err) != c.code || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %v with %s", err, c.code, says)
		}
	}
}

func TestImportDropsWhatNothingNeeds(t *testing.T) {
	g, err := imported(func(b *builder, x ref) ref {
		return b.Repeat(b.Const(3), []ref{x, x, x}, func(f *builder, _ ref, s []ref) []ref {
			return []ref{f.Op("Mul", s[0], f.Op("StopGradient", s[1])), f.Op("Identity", s[1]), f.Op("Cos", s[2])}
		})[0]
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for n := range g.All() {
		got = append(got, fmt.Sprint(n.Op, len(n.Out)))
	}
	// Only the counter and the product change, and are needed.
	if want := "While2 Less1 Condition1 AddV21 Mul1"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestLongChainNeedsNoDeepStack(t *testing.T) {
	const length = 50_000
	g, err := imported(func(b *builder, x ref) ref {
		for range length {
			x = b.Op("Neg", x)
		}
		return x
	})
	if err != nil || len(g.Nodes) != length {
		t.Fatal(err)
	}
}

func TestGraphsFromNewerProducers(t *testing.T) {
	for _, c := range []struct {
		versions *pb.VersionDef
		code     status.Code
	}{
		{&pb.VersionDef{Producer: 9000, MinConsumer: 2129, BadConsumers: []int32{2128}}, status.OK},
		{&pb.VersionDef{Producer: 9000, MinConsumer: 2130}, status.InvalidArgument},
		{&pb.VersionDef{Producer: 9000, BadConsumers: []int32{2129}}, status.InvalidArgument},
	} {
		_, err := imported(func(b *builder, x ref) ref {
			b.Graph.Versions = c.versions
			return b.Op("Neg", x, ops.Attrs{"added_later": true})
		})
		if status.CodeOf(err) != c.code {
			t.Errorf("%v: got %v, want %v", c.versions, err, c.code)
		}
	}
}
