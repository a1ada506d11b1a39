package bundle

import (
	"encoding/binary"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// The format before the bundle, V1, is a table that holds the values too. Its empty key lists the tensors and their
// slices, and the key of each slice has its values in a TensorProto. These are the numbers of its messages' fields.
const (
	legacyHeader, legacySlice                             = 1, 2 // SavedTensorSlices
	headerTensors                                         = 1    // SavedTensorSliceMeta
	tensorName, tensorShape, tensorDType, tensorSliceList = 1, 2, 3, 4
	sliceValues                                           = 3 // SavedSlice
)

// legacyValues holds the record of each slice's entry.
type legacyValues map[*pb.BundleEntryProto][]byte

// legacyFiles returns the files that a name stands for: itself, or the shards of one such as "model-?????-of-00002".
func legacyFiles(name string) []string {
	base, digits, _ := strings.Cut(name, "-?????-of-")
	count, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || count == 0 {
		return []string{name}
	}
	names := make([]string, count)
	for i := range names {
		names[i] = base + shardSuffix(i, len(names))
	}
	return names
}

// isTable reports whether a file ends as a table does.
func isTable(fsys fs.FS, name string) bool {
	if info, err := fs.Stat(fsys, name); err != nil || !info.Mode().IsRegular() || info.Size() < footerSize {
		return false
	}
	s, err := openShard(fsys, name, footerSize)
	if err != nil {
		return false
	}
	defer s.file.Close() //nolint:errcheck // It was only read.
	var end [8]byte
	info, err := s.file.Stat()
	return err == nil && s.read(end[:], info.Size()-8) == nil && binary.LittleEndian.Uint64(end[:]) == tableMagic
}

// openLegacy reads the files of a V1 checkpoint into memory, and gives them the index that a bundle would have.
func openLegacy(fsys fs.FS, prefix string) (*Reader, error) {
	r := &Reader{prefix: prefix, legacy: legacyValues{}}
	entries := make(entrySet)
	for shard, name := range legacyFiles(prefix) {
		info, err := fs.Stat(fsys, name)
		if err == nil {
			err = limits.CheckRoom("the file", int(min(info.Size(), math.MaxInt)))
		}
		var file []byte
		if err == nil {
			file, err = fs.ReadFile(fsys, name)
		}
		if err != nil {
			return nil, openError(name, err)
		}
		if err := r.legacy.addFile(entries, file, shard); err != nil {
			return nil, status.Annotate(err, "%s", name)
		}
	}
	r.index = &index{keys: slices.Sorted(maps.Keys(entries)), entries: entries}
	for _, key := range r.index.keys {
		r.index.fold(extendChecksum(0, r.legacy[entries[key]]))
	}
	return r, nil
}

func (v legacyValues) addFile(entries entrySet, file []byte, shard int) error {
	records, err := parseTable(file)
	if err != nil {
		return err
	}
	if len(records) == 0 || records[0].key != "" || len(fieldsOf(records[0].value, legacyHeader)) == 0 {
		return corrupt("it has no list of tensors")
	}
	values := make(map[string][]byte, len(records))
	for _, r := range records {
		values[r.key] = r.value
	}
	var offset int64 // Made up, so that no two slices seem to share bytes.
	for _, message := range fieldsOf(fieldOf(records[0].value, legacyHeader), headerTensors) {
		name := string(fieldOf(message, tensorName))
		whole, ok := decodeLegacyEntry(message)
		entry, err := describe(whole)
		if !ok || err != nil || name == "" || isSliceKey(name) {
			return corrupt("the entry of %q is malformed", name)
		}
		for _, p := range whole.GetSlices() {
			part := decodeSlice(p)
			b, fits := part.within(entry.Shape)
			value, found := values[part.key(name)]
			if !fits || !found {
				return corrupt("a slice of %q is missing, or doesn't fit the shape %v", name, entry.Shape)
			}
			stored := &pb.BundleEntryProto{
				Dtype: whole.GetDtype(), Shape: wire.EncodeShape(b.size),
				ShardId: int32(shard), Offset: offset, Size: int64(len(value)),
			}
			if entries.add(part.key(name), stored) != nil {
				return corrupt("a slice of %q is stored twice", name)
			}
			v[stored], offset = value, offset+stored.GetSize()
		}
		if err := entries.add(name, whole); err != nil {
			return corrupt("%s", status.Message(err))
		}
	}
	return nil
}

func decodeLegacyEntry(message []byte) (*pb.BundleEntryProto, bool) {
	dtype, _ := binary.Uvarint(fieldOf(message, tensorDType))
	entry := &pb.BundleEntryProto{Dtype: pb.DataType(dtype), Shape: new(pb.TensorShapeProto)}
	ok := proto.Unmarshal(fieldOf(message, tensorShape), entry.Shape) == nil
	for _, encoded := range fieldsOf(message, tensorSliceList) {
		part := new(pb.TensorSliceProto)
		entry.Slices, ok = append(entry.Slices, part), ok && proto.Unmarshal(encoded, part) == nil
	}
	return entry, ok && len(entry.GetSlices()) > 0
}

// readInto fills t from a slice's record, whose TensorProto has neither a dtype nor a shape.
func (v legacyValues) readInto(t *dense.Tensor, stored *pb.BundleEntryProto) error {
	p := new(pb.TensorProto)
	err := proto.Unmarshal(fieldOf(fieldOf(v[stored], legacySlice), sliceValues), p)
	p.Dtype, p.TensorShape, p.TensorContent = stored.GetDtype(), stored.GetShape(), nil
	if err != nil || wire.Repeated(p) > 0 {
		return corrupt("a slice of it has too few values")
	}
	values, err := wire.DecodeTensor(p)
	if err == nil {
		dense.Copy(t, 0, values, 0, t.Len())
	}
	return err
}

// fieldsOf returns the varints, strings or messages with a number, up to any field that is of another kind or malformed.
func fieldsOf(message []byte, number uint64) (found [][]byte) {
	const varint, delimited = 0, 2
	for in := (cursor{rest: message}); len(in.rest) > 0; {
		tag := in.uvarint()
		var value []byte
		switch start := in.rest; tag & 7 {
		case varint:
			in.uvarint()
			value = start[:len(start)-len(in.rest)]
		case delimited:
			value = in.take(in.uvarint())
		default:
			return found
		}
		if tag>>3 == number && !in.failed {
			found = append(found, value)
		}
	}
	return found
}

// fieldOf returns the last of fieldsOf, or nil.
func fieldOf(message []byte, number uint64) []byte {
	if found := fieldsOf(message, number); len(found) > 0 {
		return found[len(found)-1]
	}
	return nil
}
