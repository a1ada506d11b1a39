package table

import (
	"cmp"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
)

func create(kind kind) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		declared := declare(n, kind)
		k := ops.Kernel{State: ops.Handle, AnyRank: true, Shape: ops.Scalars}
		anonymous := strings.HasPrefix(n.Op(), "Anonymous") || n.String("shared_name") == resource.Anonymous
		var name resource.Name
		if anonymous {
			k.State = ops.Effect
		} else {
			name = resource.Name{Container: n.String("container"), Shared: cmp.Or(n.String("shared_name"), n.Name)}
			declared.name = name.Shared
		}
		k.Run = func(c *ops.Call) error {
			if kind == bucketed {
				if err := checkMarkers(c.In); err != nil {
					return err
				}
			}
			construct := func() *table { return newTable(declared, c.In) }
			if anonymous {
				dense.Data[any](c.Out[0])[0] = construct()
				return nil
			}
			t, err := resource.Find(c.Env.Resources, name, construct)
			if err != nil {
				return err
			}
			dense.Data[any](c.Out[0])[0] = t
			return t.checkTypes(declared.key, declared.value)
		}
		return k
	}
}

func declare(n *ops.Node, kind kind) declaration {
	d := declaration{name: n.Name, kind: kind, key: n.Type("key_dtype"), value: n.Type("value_dtype")}
	if d.key != dense.String && d.key != dense.Int64 && d.key != dense.Int32 {
		n.Unsupported(d.key)
	}
	if !d.value.Valid() {
		n.Unsupported(d.value)
	}
	if n.Has("value_shape") {
		d.valueShape = n.Shape("value_shape")
		if rank := d.valueShape.Rank(); !d.valueShape.Known() || rank > 1 || rank == 0 && kind != bucketed {
			n.Invalidf("value_shape must be that of a vector, and is %v", d.valueShape)
		}
	}
	if kind == bucketed {
		d.initialBuckets, d.maxLoad = n.Int("initial_num_buckets"), n.Float("max_load_factor")
		if d.initialBuckets < 4 || d.initialBuckets&(d.initialBuckets-1) != 0 {
			n.Invalidf("initial_num_buckets must be a power of 2 and at least 4, and is %d", d.initialBuckets)
		}
		if !(d.maxLoad > 0 && d.maxLoad < 1) {
			n.Invalidf("max_load_factor must be between 0 and 1, and is %v", d.maxLoad)
		}
	}
	return d
}

// checkMarkers checks a dense table's empty key and, if it has one, its deleted key.
func checkMarkers(markers []*dense.Tensor) error {
	switch empty := markers[0]; {
	case empty.Rank() > 1 || empty.Len() == 0:
		return ops.Invalidf("empty_key must be a scalar or a vector with elements, and has the shape %v", empty.Shape())
	case len(markers) == 1:
	case !empty.Shape().Equal(markers[1].Shape()):
		return ops.Invalidf("empty_key has the shape %v, and deleted_key %v", empty.Shape(), markers[1].Shape())
	case dense.Identical(empty, markers[1]):
		return ops.Invalidf("empty_key and deleted_key must differ")
	}
	return nil
}
