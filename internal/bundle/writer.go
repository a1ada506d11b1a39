package bundle

import (
	"bufio"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// Writer writes a bundle of one shard. It streams the values, and holds only the index. It is not safe for
// concurrent use.
type Writer struct {
	data    *bufio.Writer
	size    int64
	entries entrySet
}

// NewWriter returns a writer whose values go to data, which is to be the file ShardName(prefix, 0, 1).
func NewWriter(data io.Writer) *Writer {
	return &Writer{data: bufio.NewWriter(data), entries: make(entrySet)}
}

// Add writes a tensor under a new key.
func (w *Writer) Add(key string, t *dense.Tensor) error { return w.AddSlice(key, "", t) }

// AddSlice writes t as the part of a tensor that spec names, in the form that Reader.ReadSlice takes.
func (w *Writer) AddSlice(key, spec string, t *dense.Tensor) error {
	return status.Annotate(w.add(key, spec, t), "saving %q", key)
}

func (w *Writer) add(key, spec string, t *dense.Tensor) error {
	switch {
	case key == "" || isSliceKey(key):
		return status.Errorf(status.InvalidArgument, "a key can't be empty or begin with a zero byte")
	case !t.DType().IsPlain() && t.DType() != dense.String:
		return status.Errorf(status.Unimplemented, "tensors of %v can't be written to a checkpoint", t.DType())
	}
	entry := &pb.BundleEntryProto{Dtype: pb.DataType(t.DType()), Shape: wire.EncodeShape(t.Shape()), Offset: w.size}
	key, err := w.listSlice(key, spec, t)
	if err != nil {
		return err
	}
	if err := w.entries.add(key, entry); err != nil {
		return err
	}
	var sum uint32
	if t.DType() == dense.String {
		sum, err = w.writeStrings(dense.Data[string](t))
	} else {
		sum, err = w.write(0, t.Bytes())
	}
	entry.Size, entry.Crc32C = w.size-entry.GetOffset(), mask(sum)
	return err
}

// listSlice adds a slice to its tensor's list, and returns the key to store its values under.
func (w *Writer) listSlice(key, spec string, t *dense.Tensor) (string, error) {
	if spec == "" {
		return key, nil
	}
	shape, part, err := parseSpec(spec)
	if err != nil {
		return "", err
	}
	if b, _ := part.within(shape); !b.size.Equal(t.Shape()) {
		return "", status.Errorf(status.InvalidArgument, "the slice %q wants the shape %v, got %v",
			spec, b.size, t.Shape())
	}
	if shape.Equal(t.Shape()) {
		return key, nil
	}
	own := part.key(key)
	if w.entries[own] != nil {
		return "", status.Errorf(status.InvalidArgument, "the slice %q is given twice", spec)
	}
	return own, w.entries.add(key, &pb.BundleEntryProto{
		Dtype: pb.DataType(t.DType()), Shape: wire.EncodeShape(shape), Slices: []*pb.TensorSliceProto{part.encode()},
	})
}

// write writes data, and extends a checksum by it. Once a write has failed, so does every later one.
func (w *Writer) write(sum uint32, data []byte) (uint32, error) {
	n, err := w.data.Write(data)
	w.size += int64(n)
	return extendChecksum(sum, data), err
}

func (w *Writer) writeStrings(values []string) (uint32, error) {
	var lengths, summed []byte
	for _, value := range values {
		lengths = binary.AppendUvarint(lengths, uint64(len(value)))
		summed = appendSummedLength(summed, uint64(len(value)), binary.NativeEndian)
	}
	if _, err := w.write(0, lengths); err != nil {
		return 0, err
	}
	sum := extendChecksum(0, summed)
	sum, err := w.write(sum, binary.NativeEndian.AppendUint32(nil, mask(sum)))
	for _, value := range values {
		sum, err = w.write(sum, unsafe.Slice(unsafe.StringData(value), len(value)))
	}
	return sum, err
}

// Finish flushes the values and writes the index, which is to be the file IndexName(prefix). It closes neither.
func (w *Writer) Finish(index io.Writer) error {
	if err := w.data.Flush(); err != nil {
		return status.Annotate(err, "writing a checkpoint's values")
	}
	return w.entries.writeIndex(index, 1, hostOrder())
}

// entrySet holds the entries of an index that is being made.
type entrySet map[string]*pb.BundleEntryProto

// add takes over an entry. Only the lists of a tensor's slices may share a key.
func (s entrySet) add(key string, entry *pb.BundleEntryProto) error {
	old, ok := s[key]
	switch {
	case !ok:
		s[key] = entry
	case len(old.GetSlices()) == 0 || len(entry.GetSlices()) == 0:
		return status.Errorf(status.InvalidArgument, "the key %q is given twice", key)
	case old.GetDtype() != entry.GetDtype() || !proto.Equal(old.GetShape(), entry.GetShape()):
		return status.Errorf(status.InvalidArgument, "the slices of %q disagree on its dtype or shape", key)
	default:
		old.Slices = append(old.Slices, entry.GetSlices()...)
	}
	return nil
}

func (s entrySet) writeIndex(index io.Writer, shards int, order pb.BundleHeaderProto_Endianness) error {
	header, err := proto.Marshal(&pb.BundleHeaderProto{
		NumShards: int32(shards), Endianness: order, Version: &pb.VersionDef{Producer: formatVersion},
	})
	records := []record{{"", header}}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if err == nil {
			var value []byte
			value, err = proto.Marshal(s[key])
			records = append(records, record{key, value})
		}
	}
	if err == nil {
		_, err = index.Write(encodeTable(records))
	}
	return status.Annotate(err, "writing a checkpoint's index")
}
