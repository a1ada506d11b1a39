// Package graph builds, inspects and edits TensorFlow's graphs. The package session runs them, and grad.Graph
// differentiates them.
//
//	g := graph.New()
//	x := g.Placeholder("x", tensor.Float32, tensor.Shape{-1, 2})
//	y := g.Apply("Relu", g.Apply("MatMul", x, g.Const([][]float32{{1}, {2}})))
//	err := y.Err() // The first error of the chain comes out here, or from the run.
//
// A node that can't be added leaves the graph as it was, and stands for its error, as do all nodes that are made from
// it. Messages, such as a GraphDef or a FunctionDef, are passed serialized.
package graph
