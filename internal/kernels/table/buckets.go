package table

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fingerprint"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func (t *table) isMarker(keys *dense.Tensor, i int) bool {
	for _, marker := range t.markers {
		if sameRow(marker, 0, keys, i, marker.Len()) {
			return true
		}
	}
	return false
}

// refuseMarkers checks keys that are given to a bucketed table.
func (t *table) refuseMarkers(keys *dense.Tensor) error {
	if t.kind != bucketed {
		return nil
	}
	if keys.Rank() > len(t.keyShape)+1 {
		return ops.Invalidf("a dense table takes one key or a list of them, and got the shape %v", keys.Shape())
	}
	for i := range keys.Len() / t.keyShape.Len() {
		if t.isMarker(keys, i) {
			return ops.Invalidf("key %d is the empty_key or the deleted_key of table %q", i, t.name)
		}
	}
	return nil
}

// checkBuckets checks the arrays that exportBuckets gives.
func (t *table) checkBuckets(keys, values *dense.Tensor) error {
	if keys.Rank() == 2 && keys.Shape()[1] == t.keyShape.Len() &&
		values.Shape().Equal(dense.Shape{keys.Shape()[0], t.valueShape.Len()}) {
		return nil
	}
	return ops.Invalidf("a dense table's keys and values must have the shapes [n,%d] and [n,%d], and have %v and %v",
		t.keyShape.Len(), t.valueShape.Len(), keys.Shape(), values.Shape())
}

// exportBuckets lays the entries out where TensorFlow's probing finds them, for it imports the arrays as they are.
func (t *table) exportBuckets(c *ops.Call, e *entries) error {
	buckets := t.initialBuckets
	for buckets < e.buckets || float32(e.len) > float32(buckets)*t.maxLoad {
		if buckets *= 2; buckets <= 0 {
			return status.Errorf(status.ResourceExhausted, "table %q needs too many buckets", t.name)
		}
	}
	keys, err := c.Alloc(0, buckets, e.keys.width)
	if err != nil {
		return err
	}
	values, err := c.Alloc(1, buckets, e.values.width)
	if err != nil {
		return err
	}
	values.Zero()
	for bucket := range buckets {
		dense.Copy(keys, bucket*e.keys.width, t.markers[0], 0, e.keys.width)
	}
	taken := make([]bool, buckets)
	for row := range e.len {
		bucket := int(hashKey(e.keys, row) & uint64(buckets-1))
		for probes := 1; taken[bucket]; probes++ {
			bucket = (bucket + probes) & (buckets - 1)
		}
		taken[bucket] = true
		dense.Copy(keys, bucket*e.keys.width, e.keys.data, row*e.keys.width, e.keys.width)
		dense.Copy(values, bucket*e.values.width, e.values.data, row*e.values.width, e.values.width)
	}
	return nil
}

func hashKey(keys column, row int) (hash uint64) {
	for i := row * keys.width; i < (row+1)*keys.width; i++ {
		var part uint64
		if keys.data.DType() == dense.String {
			part = fingerprint.Murmur(dense.Data[string](keys.data)[i])
		} else {
			part = uint64(number(keys.data, i))
		}
		if keys.width == 1 {
			return part
		}
		hash ^= part + 0x9e3779b97f4a7800 + hash<<10 + hash>>4
	}
	return hash
}
