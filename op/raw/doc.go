// Package raw has a function for each of TensorFlow's ops that Tenon runs, under its TensorFlow name. The package op
// has the everyday ones in a friendlier form, and the two mix freely.
//
// A function takes the op's inputs, then the attributes that have no default and don't follow from the inputs, and then
// any of the others, which the With functions make:
//
//	y := raw.Conv2D(s, image, filter, []int{1, 2, 2, 1}, "SAME", raw.WithDataFormat("NHWC"))
//
// It returns a handle for each output, or a slice for a list. They are poisoned if the op fails, and
// [eager.Scope.Err] reports an op that has none. What each op computes is as for tf.raw_ops in TensorFlow 2.19.
//
// The functions' comments list the dtypes that TensorFlow's signature allows. A kernel may take fewer, as there.
package raw

//go:generate go run ../../internal/wrapgen
