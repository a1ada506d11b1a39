package sparse

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fingerprint"
	"github.com/tenon-ml/tenon/internal/ops"
)

// hasher is a way to hash crosses.
type hasher struct {
	buckets uint64
	seeded  bool // The hash begins as seed, and not as the first feature's.
	seed    uint64
	text    func(s string) uint64
	number  func(value int64, sparse bool) uint64
}

func seededHasher(n *ops.Node) hasher {
	return hasher{
		buckets: uint64(n.Int("num_buckets")), seeded: true, seed: uint64(n.Attr("hash_key").GetI()),
		text: fingerprint.String, number: func(value int64, _ bool) uint64 { return uint64(value) },
	}
}

// keyedHasher is that of SparseCrossHashed, which TensorFlow defines on the low four bytes of a sparse integer.
func keyedHasher(buckets, strong, salt *dense.Tensor) (hasher, error) {
	if buckets.Len() != 1 || strong.Len() != 1 || salt.Len() != 2 {
		return hasher{}, ops.Invalidf("num_buckets and strong_hash must be scalars, and salt must have 2 elements")
	}
	h, isStrong := hasher{buckets: uint64(max(buckets.Int(0), 0)), text: fingerprint.String}, strong.Int(0) != 0
	if key := dense.Data[uint64](salt); isStrong {
		h.text = func(s string) uint64 { return fingerprint.Keyed([2]uint64(key), s) }
	}
	h.number = func(value int64, sparse bool) uint64 {
		if !sparse && !isStrong {
			return uint64(value)
		}
		return h.text(string(binary.LittleEndian.AppendUint32(nil, uint32(value))))
	}
	return h, nil
}

func (x crossing) hash(out []int64, h hasher) {
	hashes := make([][]uint64, len(x.columns))
	for k, col := range x.columns {
		hashes[k] = make([]uint64, col.values.Len())
		if col.values.DType() == dense.String {
			for i, s := range dense.Data[string](col.values) {
				hashes[k][i] = h.text(s)
			}
			continue
		}
		for i, value := range dense.Data[int64](col.values) {
			hashes[k][i] = h.number(value, col.sparse)
		}
	}
	buckets := cmp.Or(h.buckets, math.MaxInt64)
	x.each(func(cross int, picks []int64) {
		hash := hashes[0][picks[0]]
		if h.seeded {
			hash = fingerprint.Cat(h.seed, hash)
		}
		for k := 1; k < len(picks); k++ {
			hash = fingerprint.Cat(hash, hashes[k][picks[k]])
		}
		out[cross] = int64(hash % buckets)
	})
}
