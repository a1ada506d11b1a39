package bundle

import (
	"io/fs"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// index is the content of an index file, with the entries of slices among those of tensors.
type index struct {
	header  *pb.BundleHeaderProto
	keys    []string
	entries map[string]*pb.BundleEntryProto
	digest  uint64
}

func readIndex(fsys fs.FS, prefix string) (*index, error) {
	name := IndexName(prefix)
	file, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, openError(name, err)
	}
	if err := RefusePointer(name, file); err != nil {
		return nil, err
	}
	x, err := parseIndex(file)
	return x, status.Annotate(err, "%s", name)
}

func parseIndex(file []byte) (*index, error) {
	records, err := parseTable(file)
	if err != nil {
		return nil, err
	}
	x := &index{header: new(pb.BundleHeaderProto), entries: make(map[string]*pb.BundleEntryProto, len(records))}
	if len(records) == 0 || records[0].key != "" || proto.Unmarshal(records[0].value, x.header) != nil {
		return nil, corrupt("it has no header")
	}
	if v := x.header.GetVersion(); v.GetMinConsumer() > formatVersion ||
		slices.Contains(v.GetBadConsumers(), formatVersion) {
		return nil, status.Errorf(status.InvalidArgument,
			"it is in version %d of the checkpoint format, which a reader of version %d may not read",
			v.GetProducer(), formatVersion)
	}
	for _, r := range records[1:] {
		e := new(pb.BundleEntryProto)
		if proto.Unmarshal(r.value, e) != nil {
			return nil, corrupt("the entry of %q is malformed", r.key)
		}
		if len(e.GetSlices()) == 0 && (e.GetShardId() < 0 || e.GetShardId() >= x.header.GetNumShards() ||
			e.GetOffset() < 0 || e.GetSize() < 0 || e.GetSize() > math.MaxInt64-e.GetOffset()) {
			return nil, corrupt("it puts %q in %d bytes at offset %d of shard %d, and there are %d shards",
				r.key, e.GetSize(), e.GetOffset(), e.GetShardId(), x.header.GetNumShards())
		}
		x.keys, x.entries[r.key] = append(x.keys, r.key), e
		x.fold(e.GetCrc32C())
	}
	return x, nil
}

// fold adds the next entry's checksum to the digest.
func (x *index) fold(sum uint32) {
	const prime = 0x9e3779b97f4a7c15
	x.digest = (x.digest + uint64(sum) + 1) * prime
}

// shardSizes returns the bytes that each shard in use must have.
func (x *index) shardSizes() map[int]int64 {
	sizes := make(map[int]int64)
	for _, e := range x.entries {
		if shard := int(e.GetShardId()); len(e.GetSlices()) == 0 {
			sizes[shard] = max(sizes[shard], e.GetOffset()+e.GetSize())
		}
	}
	return sizes
}
