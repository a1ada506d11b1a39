package table

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
)

// Recipe makes a table again: an op creates it from some operands, and LookupTableImportV2 then fills it.
type Recipe struct {
	Op           string
	Attrs        ops.Attrs
	Operands     []*dense.Tensor
	Keys, Values *dense.Tensor
}

// RecipeOf returns the recipe of a table as it is now, or nil if the handle is not that of a table.
func RecipeOf(handle *dense.Tensor, env *ops.Env) (*Recipe, error) {
	t, ok := handle.Boxed().(*table)
	if !ok {
		return nil, nil
	}
	r := &Recipe{Op: "HashTableV2", Attrs: ops.Attrs{"key_dtype": t.key, "value_dtype": t.value}, Operands: t.markers}
	switch {
	case t.kind == bucketed:
		r.Op = "MutableDenseHashTableV2"
		r.Attrs["value_shape"], r.Attrs["max_load_factor"] = t.valueShape, t.maxLoad
		r.Attrs["initial_num_buckets"] = t.initialBuckets
	case len(t.valueShape) > 0:
		r.Op, r.Attrs["value_shape"] = "MutableHashTableOfTensorsV2", t.valueShape
	case t.kind == mutable:
		r.Op = "MutableHashTableV2"
	}
	n := ops.Synthetic(t.name, "LookupTableExportV2", []dense.DType{dense.Resource}, []dense.DType{t.key, t.value})
	k, err := export(n).For(n)
	if err != nil {
		return nil, err
	}
	content, err := ops.Eval(k, env, pool.NewTeam(1), handle)
	if err != nil {
		return nil, err
	}
	r.Keys, r.Values = content[0], content[1]
	return r, nil
}
