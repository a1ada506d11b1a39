// Package golden holds the tests that compare Tenon, through its public API, with answers that TensorFlow gave.
// The answers are in testdata/golden, and tools/golden makes them.
package golden
