// Package bundle reads and writes TensorFlow's checkpoint format, the tensor bundle.
//
// A bundle with the prefix P is an index, P.index, and shards of raw values, P.data-00000-of-0000N. The index is a
// LevelDB table. Its empty key holds the header, and each other key tells where a tensor lies and what its checksum
// is. A tensor that was saved in slices has an entry that lists them, and one more entry for each.
//
// It also reads the format before that, V1.
package bundle

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/bits"

	"github.com/tenon-ml/tenon/status"
)

// formatVersion is the version of the format that this package reads and writes.
const formatVersion = 1

// IndexName returns the name of a bundle's index file.
func IndexName(prefix string) string { return prefix + ".index" }

// ShardName returns the name of one of a bundle's count data files.
func ShardName(prefix string, shard, count int) string {
	return prefix + ".data" + shardSuffix(shard, count)
}

func shardSuffix(shard, count int) string { return fmt.Sprintf("-%05d-of-%05d", shard, count) }

// RefusePointer returns an error if head, the start of the named file, is that of a Git LFS pointer.
func RefusePointer(name string, head []byte) error {
	if !bytes.HasPrefix(head, []byte("version https://git-lfs")) {
		return nil
	}
	return status.Errorf(status.DataLoss,
		"%s is a Git LFS pointer, not the file that it stands for; run `git lfs pull` in its repository", name)
}

func extendChecksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// mask returns the form in which a checksum is stored.
func mask(sum uint32) uint32 { return bits.RotateLeft32(sum, -15) + 0xa282ead8 }

func corrupt(format string, args ...any) error {
	return status.Errorf(status.DataLoss, format, args...)
}
