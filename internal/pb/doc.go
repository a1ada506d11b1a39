// Package pb holds TensorFlow's wire messages, generated from the schemas under proto/.
//
// The messages have TensorFlow's field names and numbers, so both the binary and the text format are compatible.
// They live in the proto package tenon.tf because a second registration of tensorflow.* would panic in a program
// that also links TensorFlow Serving's stubs.
package pb

//go:generate buf generate
