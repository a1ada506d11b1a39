// Package servingpb holds the messages of TensorFlow Serving's services and configuration files. They are generated
// with those of package pb, and kept apart so that a program without a server doesn't link them.
package servingpb
