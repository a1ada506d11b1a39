// Package clusterpb holds the messages of TensorFlow's cluster services. They are generated with those of package
// pb, and kept apart so that a program without a cluster doesn't link them.
package clusterpb
