// Package training holds the tests and benchmarks of whole training steps: an MLP, a CNN and a transformer, against
// the same networks in TensorFlow (tools/training).
//
// The benchmarks take turns with TensorFlow when they are told where it is:
//
//	go test ./internal/training -run '^$' -bench . -benchtime 10x -python PYTHON -libtensorflow PREFIX
package training
