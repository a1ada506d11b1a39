package main

// #include "tenon.h"
import "C"

import (
	"unsafe"

	"google.golang.org/protobuf/proto"
)

// bufferBytes returns a buffer's content in place, and nil for NULL.
func bufferBytes(b *C.TF_Buffer) []byte {
	if b == nil {
		return nil
	}
	return bytesAt((*byte)(b.data), b.length)
}

// newBuffer returns a buffer with a copy of data.
func newBuffer(data []byte) *C.TF_Buffer {
	return C.TF_NewBufferFromString(unsafe.Pointer(unsafe.SliceData(data)), C.size_t(len(data)))
}

// fillBuffer copies data to a buffer that a caller has passed for output, which must be empty.
func fillBuffer(b *C.TF_Buffer, data []byte) error {
	if required(b).data != nil {
		return invalidf("the buffer for the result already holds %d bytes; pass one from TF_NewBuffer", b.length)
	}
	C.tenon_fill_buffer(b, unsafe.Pointer(unsafe.SliceData(data)), C.size_t(len(data)))
	return nil
}

// fillBufferWith is fillBuffer for a message.
func fillBufferWith(b *C.TF_Buffer, message proto.Message) error {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil {
		return invalidf("a %s can't be serialized: %w", message.ProtoReflect().Descriptor().Name(), err)
	}
	return fillBuffer(b, data)
}

// parse reads a message, which keeps no reference to data.
func parse(data []byte, message proto.Message) error {
	if err := proto.Unmarshal(data, message); err != nil {
		return invalidf("%d bytes are not a serialized %s: %w", len(data), message.ProtoReflect().Descriptor().Name(), err)
	}
	return nil
}
