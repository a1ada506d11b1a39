// Package codec groups the readers and writers of media files, each of which gives what TensorFlow's ops give. It
// holds only the fuzz tests that they share.
package codec
