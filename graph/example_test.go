package graph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/session"
	"github.com/tenon-ml/tenon/tensor"
)

func Example() {
	g := graph.New()
	x := g.Placeholder("x", tensor.Float32, tensor.Shape{-1, 2})
	y := g.Apply("Relu", g.Apply("MatMul", x, g.Const([][]float32{{1}, {2}})))
	fmt.Println(y, y.DType(), y.Shape())
	// Output: Relu:0 float32 [?,1]
}

func ExampleGraph_While() {
	g := graph.New()
	last, err := g.While("doubling",
		func(g *graph.Graph, v []graph.Output) graph.Output { return g.Apply("Less", v[0], g.Const(int32(100))) },
		func(g *graph.Graph, v []graph.Output) []graph.Output {
			return []graph.Output{g.Apply("AddV2", v[0], v[0])}
		},
		g.Const(int32(3)))
	if err != nil {
		log.Fatal(err)
	}
	s, err := session.New(g)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Run(context.Background(), nil, last))
	// Output: [int32 [] {192}] <nil>
}
