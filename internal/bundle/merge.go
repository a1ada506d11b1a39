package bundle

import (
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/status"
)

// Move is a data file that must be renamed.
type Move struct{ From, To string }

// Merge writes the index of a bundle with the prefix merged that holds all the tensors of the parts, whose slices
// may be of the same tensors. No value is copied: the bundle is whole once the caller has made the returned moves.
// The parts' indexes, and any data files that hold no tensor, are then of no use.
func Merge(fsys fs.FS, parts []string, merged string, index io.Writer) ([]Move, error) {
	entries, order := make(entrySet), hostOrder()
	var moves []Move
	for i, part := range parts {
		x, err := readIndex(fsys, part)
		if err != nil {
			return nil, err
		}
		if i > 0 && x.header.GetEndianness() != order {
			return nil, status.Errorf(status.InvalidArgument, "the checkpoints %s and %s differ in byte order",
				parts[0], part)
		}
		order = x.header.GetEndianness()
		renumbered := make(map[int]int32)
		for _, shard := range slices.Sorted(maps.Keys(x.shardSizes())) {
			renumbered[shard] = int32(len(moves))
			moves = append(moves, Move{From: ShardName(part, shard, int(x.header.GetNumShards()))})
		}
		for _, key := range x.keys {
			entry := x.entries[key]
			if len(entry.GetSlices()) == 0 {
				entry.ShardId = renumbered[int(entry.GetShardId())]
			}
			if err := entries.add(key, entry); err != nil {
				return nil, status.Annotate(err, "merging the checkpoint %s", part)
			}
		}
	}
	for i := range moves {
		moves[i].To = ShardName(merged, i, len(moves))
	}
	if err := entries.writeIndex(index, len(moves), order); err != nil {
		return nil, err
	}
	return moves, nil
}
