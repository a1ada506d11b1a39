package session_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/session"
	"github.com/tenon-ml/tenon/tensor"
)

func Example() {
	g := graph.New()
	x := g.Placeholder("x", tensor.Float32, nil)
	y := g.Apply("Square", x)
	slopes, err := grad.Graph(g, []graph.Output{y}, []graph.Output{x}, grad.GraphOptions{})
	if err != nil {
		log.Fatal(err)
	}
	s, err := session.New(g)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Run(context.Background(), session.Feeds{x: tensor.Scalar[float32](3)}, []graph.Output{y, slopes[0]}))
	fmt.Println(s.Close())
	// Output:
	// [float32 [] {9} float32 [] {6}] <nil>
	// <nil>
}
