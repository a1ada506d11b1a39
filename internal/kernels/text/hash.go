package text

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fingerprint"
	"github.com/tenon-ml/tenon/internal/ops"
)

func hashBucket(n *ops.Node) ops.Kernel {
	buckets, hash := uint64(n.Attr("num_buckets").GetI()), fingerprint.String
	switch n.Op() {
	case "StringToHashBucket":
		hash = fingerprint.Murmur
	case "StringToHashBucketStrong":
		key := n.Attr("key").GetList().GetI()
		if len(key) != 2 {
			n.Invalidf("the key must have 2 elements, and has %d", len(key))
		}
		hash = func(text string) uint64 { return fingerprint.Keyed([2]uint64{uint64(key[0]), uint64(key[1])}, text) }
	}
	// A 64-bit division can take longer than the hash. The quotient by this reciprocal is at most 1 too small.
	reciprocal := math.MaxUint64 / max(buckets, 1)
	return elementwise(func(out []int64, in []string) {
		for i, text := range in {
			h := hash(text)
			quotient, _ := bits.Mul64(h, reciprocal)
			rest := h - quotient*buckets
			out[i] = int64(min(rest, rest-buckets))
		}
	})
}

const fingerprintSize = 8

func fingerprintRows(n *ops.Node) ops.Kernel {
	if dtype := n.In[0]; !dtype.IsPlain() && dtype != dense.String {
		n.Invalidf("%v has no fingerprint", dtype)
	}
	shape := func(s *ops.Shapes) error {
		if len(s.In(0)) == 0 {
			return ops.Invalidf("data must have a batch dimension, and is a scalar")
		}
		s.SetDims(0, s.In(0)[0], fingerprintSize)
		return s.Ranks(dense.Unknown, 0)
	}
	return ops.Kernel{Shape: shape, Run: func(c *ops.Call) error {
		if method := texts(c.In[1])[0]; method != "farmhash64" {
			return ops.Invalidf(`the method must be "farmhash64", and is %q`, method)
		}
		data, rows, out := c.In[0], c.In[0].Shape()[0], c.Out[0].Bytes()
		var content []byte
		if data.DType() == dense.String { // A row of several strings is known by their fingerprints.
			content = make([]byte, 0, data.Len()*fingerprintSize)
			for _, text := range texts(data) {
				content = binary.LittleEndian.AppendUint64(content, fingerprint.String(text))
			}
			if data.Len() == rows {
				copy(out, content)
				return nil
			}
		} else {
			content = data.Bytes()
		}
		size := len(content) / rows
		for row := range rows {
			binary.LittleEndian.PutUint64(out[row*fingerprintSize:], fingerprint.Bytes(content[row*size:][:size]))
		}
		return nil
	}}
}
