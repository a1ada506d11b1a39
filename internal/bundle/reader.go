package bundle

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// Reader is an open bundle. It is safe for concurrent use until it is closed.
type Reader struct {
	prefix string
	index  *index
	shards map[int]*shard
	legacy legacyValues // In place of the shards, for V1.
}

// Entry describes a stored tensor.
type Entry struct {
	DType dense.DType
	Shape dense.Shape
}

// Open reads a bundle's index and opens the shards that it uses. It fails if one is missing or too short.
// If there is no index, the prefix may name a checkpoint of V1, as for RestoreV2.
func Open(fsys fs.FS, prefix string) (*Reader, error) {
	x, err := readIndex(fsys, prefix)
	if status.CodeOf(err) == status.NotFound {
		return openWithoutIndex(fsys, prefix, err)
	} else if err != nil {
		return nil, err
	}
	r := &Reader{prefix: prefix, index: x, shards: make(map[int]*shard)}
	count, sizes := int(x.header.GetNumShards()), x.shardSizes()
	for _, i := range slices.Sorted(maps.Keys(sizes)) {
		s, err := openShard(fsys, ShardName(prefix, i, count), sizes[i])
		if err != nil {
			_ = r.Close() // Nothing was written, and the first error says more.
			return nil, err
		}
		r.shards[i] = s
	}
	return r, nil
}

// Close closes the shards. Tensors that have been read stay valid.
func (r *Reader) Close() error {
	var err error
	for _, s := range r.shards {
		err = errors.Join(err, s.file.Close())
	}
	return err
}

// Digest almost always differs between bundles that hold different values.
func (r *Reader) Digest() uint64 { return r.index.digest }

// Keys returns the keys of all tensors in sorted order.
func (r *Reader) Keys() []string { return slices.DeleteFunc(slices.Clone(r.index.keys), isSliceKey) }

// Entry describes the tensor under a key. An absent key is NOT_FOUND.
func (r *Reader) Entry(key string) (Entry, error) {
	stored, ok := r.index.entries[key]
	if !ok || isSliceKey(key) {
		return Entry{}, status.Errorf(status.NotFound, "the checkpoint %s has no tensor %q", r.prefix, key)
	}
	entry, err := describe(stored)
	return entry, r.annotate(err, key)
}

// Compare orders keys by where their values are stored. A file at a URL is read fastest in that order.
func (r *Reader) Compare(a, b string) int {
	x, y := r.index.entries[a], r.index.entries[b]
	return cmp.Or(cmp.Compare(x.GetShardId(), y.GetShardId()), cmp.Compare(x.GetOffset(), y.GetOffset()))
}

// Read returns the tensor under a key, with its checksum verified, in Heap memory that nothing else refers to.
func (r *Reader) Read(key string) (*dense.Tensor, error) { return r.ReadSlice(key, "") }

// ReadSlice is Read for a part of a tensor, however that was divided when it was saved. The spec is as in the
// shape_and_slices input of RestoreV2: the whole shape and then each dimension's start and length, such as
// "4 6 0,2:-". An empty spec is the whole tensor.
func (r *Reader) ReadSlice(key, spec string) (*dense.Tensor, error) {
	entry, err := r.Entry(key)
	if err != nil {
		return nil, err
	}
	t, err := r.read(key, entry, spec)
	return t, r.annotate(err, key)
}

func (r *Reader) annotate(err error, key string) error {
	if err == nil {
		return nil
	}
	return status.Annotate(err, "checkpoint %s, tensor %q", r.prefix, key)
}

func (r *Reader) read(key string, entry Entry, spec string) (*dense.Tensor, error) {
	want := wholeBox(entry.Shape)
	if spec != "" {
		shape, part, err := parseSpec(spec)
		if err != nil {
			return nil, err
		}
		if !shape.Equal(entry.Shape) {
			return nil, status.Errorf(status.InvalidArgument, "want a slice of the shape %v, but %v is stored",
				shape, entry.Shape)
		}
		want, _ = part.within(shape)
	}
	pieces, err := r.pieces(key, entry, want)
	if err != nil {
		return nil, err
	}
	if len(pieces) == 1 && pieces[0].size.Equal(want.size) {
		return r.readWhole(pieces[0].stored, Entry{entry.DType, want.size})
	}
	return r.assemble(pieces, entry.DType, want)
}

func describe(stored *pb.BundleEntryProto) (Entry, error) {
	shape, err := wire.DecodeShape(stored.GetShape())
	if err != nil || !shape.Known() {
		return Entry{}, corrupt("its entry in the index has no valid shape")
	}
	return Entry{dense.DType(stored.GetDtype()), shape}, nil
}
