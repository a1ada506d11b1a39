package bundle

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// chunkSize is how much is read at a time, so that its checksum is computed while it is in the cache.
const chunkSize = 256 << 10

// distantChunkSize is that for a file at a URL, where the ranges of one read are fetched side by side.
const distantChunkSize = 128 << 20

func hostOrder() pb.BundleHeaderProto_Endianness {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return pb.BundleHeaderProto_LITTLE
	}
	return pb.BundleHeaderProto_BIG
}

func byteOrder(order pb.BundleHeaderProto_Endianness) binary.AppendByteOrder {
	if order == pb.BundleHeaderProto_BIG {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// checkStored returns an error unless an entry's bytes can hold a tensor. Open has checked that those bytes exist,
// so this bounds the tensor's allocation by the size of a file.
func (r *Reader) checkStored(stored *pb.BundleEntryProto, e Entry) error {
	n, size := e.Shape.Len(), stored.GetSize()
	fixedWidth := e.DType != dense.String && r.legacy == nil
	switch {
	case !e.DType.IsPlain() && e.DType != dense.String:
		return status.Errorf(status.Unimplemented, "tensors of %v can't be read from a checkpoint", e.DType)
	case size >= math.MaxInt,
		!fixedWidth && int64(n) > size,
		fixedWidth && int64(dense.MulSizes(n, e.DType.Size())) != size:
		return corrupt("the index gives %d bytes to %v %v", size, e.DType, e.Shape)
	}
	return nil
}

// readWhole returns the tensor that an entry holds, once that has passed checkStored.
func (r *Reader) readWhole(stored *pb.BundleEntryProto, e Entry) (*dense.Tensor, error) {
	t, err := dense.New(e.DType, e.Shape)
	if err != nil {
		return nil, err
	}
	if e.DType == dense.Float32 {
		dense.PreferHugePages(dense.Data[float32](t))
	}
	if err := r.readInto(t, stored); err != nil {
		return nil, err
	}
	return t, nil
}

func (r *Reader) readInto(t *dense.Tensor, stored *pb.BundleEntryProto) error {
	if r.legacy != nil {
		return r.legacy.readInto(t, stored)
	}
	s, read := r.shards[int(stored.GetShardId())], readPlain
	if t.DType() == dense.String {
		read = readStrings
	}
	sum, err := read(t, s, stored, r.index.header.GetEndianness())
	if err == nil && mask(sum) != stored.GetCrc32C() {
		return corrupt("the %d bytes at offset %d of %s don't match their checksum; the file is damaged, "+
			"or belongs to another index", stored.GetSize(), stored.GetOffset(), s.name)
	}
	return err
}

func readPlain(
	t *dense.Tensor, s *shard, stored *pb.BundleEntryProto, order pb.BundleHeaderProto_Endianness,
) (sum uint32, err error) {
	width, offset := t.DType().Size(), stored.GetOffset()
	if t.DType().IsComplex() {
		width /= 2
	}
	for chunk := range slices.Chunk(t.Bytes(), s.chunk) {
		if err := s.read(chunk, offset); err != nil {
			return 0, err
		}
		sum, offset = extendChecksum(sum, chunk), offset+int64(len(chunk))
		if order != hostOrder() {
			for number := range slices.Chunk(chunk, width) {
				slices.Reverse(number)
			}
		}
		if t.DType() == dense.Bool {
			for i, b := range chunk {
				chunk[i] = min(b, 1) // Go's bool has no other values.
			}
		}
	}
	return sum, nil
}

// readStrings reads the lengths as varints, four bytes of their checksum, and then the strings, which go on sharing
// the one buffer.
func readStrings(
	t *dense.Tensor, s *shard, stored *pb.BundleEntryProto, order pb.BundleHeaderProto_Endianness,
) (sum uint32, err error) {
	if err := dense.CheckSize(dense.Uint8, dense.Shape{int(stored.GetSize())}); err != nil {
		return 0, err
	}
	data := make([]byte, stored.GetSize())
	if err := s.read(data, stored.GetOffset()); err != nil {
		return 0, err
	}
	lengths, body := cursor{rest: data}, cursor{rest: data}
	summed := make([]byte, 0, 4*t.Len())
	for range t.Len() {
		summed = appendSummedLength(summed, body.uvarint(), byteOrder(order))
	}
	sum = extendChecksum(extendChecksum(0, summed), body.rest)
	body.take(4)
	values := dense.Data[string](t)
	for i := range values {
		value := body.take(lengths.uvarint())
		values[i] = unsafe.String(unsafe.SliceData(value), len(value))
	}
	if body.failed || len(body.rest) > 0 {
		return 0, corrupt("the lengths of the strings at offset %d of %s don't add up to their %d bytes",
			stored.GetOffset(), s.name, stored.GetSize())
	}
	return sum, nil
}

// appendSummedLength appends a string's length in the form that checksums cover, which is not the stored one.
func appendSummedLength(summed []byte, length uint64, order binary.AppendByteOrder) []byte {
	if length > math.MaxUint32 {
		return order.AppendUint64(summed, length)
	}
	return order.AppendUint32(summed, uint32(length))
}
