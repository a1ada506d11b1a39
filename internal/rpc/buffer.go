package rpc

import (
	"errors"
	"io"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tenon-ml/tenon/status"
)

// Buffer is an encoded RecvBufResponse. Training sends as much at every step, so it stays in memory that gRPC recycles.
// It is used once: to be sent, or by Unpack.
type Buffer struct{ encoded mem.BufferSlice }

// The data is in slices, in a RecvBufRespExtra, in an Any, in the response. These are the numbers of those fields.
const (
	responseOptions, responseAck = 4, 6
	anyType, anyValue            = 1, 2
	extraContent                 = 1

	extraType = "type.googleapis.com/tensorflow.RecvBufRespExtra"
)

// NewBuffer returns a response with a copy of data.
func NewBuffer(data []byte) *Buffer {
	var header []byte
	wrap := func(before []byte, field protowire.Number) {
		before = protowire.AppendTag(before, field, protowire.BytesType)
		header = append(protowire.AppendVarint(before, uint64(len(header)+len(data))), header...)
	}
	wrap(nil, extraContent)
	wrap(protowire.AppendString(protowire.AppendTag(nil, anyType, protowire.BytesType), extraType), anyValue)
	wrap(nil, responseOptions)
	return &Buffer{mem.BufferSlice{mem.SliceBuffer(header), mem.Copy(data, mem.DefaultBufferPool())}}
}

// Unpack copies the data, which must fill into, and reports whether the peer wants MarkRecvFinished.
func (b *Buffer) Unpack(into []byte) (acknowledge bool, err error) {
	r := b.encoded.Reader()
	b.encoded.Free()
	length, header := 0, make([]byte, 0, 32)
	var walk func(path []protowire.Number, end int) error
	walk = func(path []protowire.Number, end int) error {
		for r.Remaining() > end {
			header = header[:0]
			number, size, err := readHeader(r, &header)
			if err != nil || r.Remaining() < end || size > uint64(r.Remaining()-end) {
				return errMalformed
			}
			switch n := int(size); {
			case number != path[0]:
				if number == responseAck && path[0] == responseOptions {
					acknowledge = header[len(header)-1] != 0
				}
				_, err = r.Discard(n)
			case len(path) > 1:
				err = walk(path[1:], r.Remaining()-n)
			case length+n > len(into):
				length += n
				_, err = r.Discard(n)
			default:
				_, err = io.ReadFull(r, into[length:length+n])
				length += n
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	switch err := errors.Join(walk([]protowire.Number{responseOptions, anyValue, extraContent}, 0), r.Close()); {
	case err != nil:
		return false, status.Errorf(status.DataLoss, "%w", err)
	case length != len(into):
		return acknowledge, status.Errorf(status.InvalidArgument, "want %d bytes, got %d", len(into), length)
	}
	return acknowledge, nil
}
