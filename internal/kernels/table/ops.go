// Package table has the ops on lookup tables: those that are filled once, the mutable ones, and the dense ones whose
// checkpoints hold a bucket array.
package table

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("HashTable HashTableV2 AnonymousHashTable", create(static))
	r.Add("MutableHashTable MutableHashTableV2 AnonymousMutableHashTable MutableHashTableOfTensors "+
		"MutableHashTableOfTensorsV2 AnonymousMutableHashTableOfTensors", create(mutable))
	r.Add("MutableDenseHashTable MutableDenseHashTableV2 AnonymousMutableDenseHashTable", create(bucketed))
	r.Add("LookupTableFind LookupTableFindV2", find)
	r.Add("LookupTableSize LookupTableSizeV2", size)
	r.Add("LookupTableExport LookupTableExportV2", export)
	r.Add("LookupTableInsert LookupTableInsertV2", change((*table).insert))
	r.Add("LookupTableImport LookupTableImportV2", change((*table).replace))
	r.Add("InitializeTable InitializeTableV2", change((*table).initializeFromVectors))
	r.Add("LookupTableRemoveV2", remove)
	r.Add("InitializeTableFromTextFile InitializeTableFromTextFileV2", initializeFromFile)
}

func operand(c *ops.Call) (*table, error) {
	t, ok := c.In[0].Boxed().(*table)
	if !ok {
		return nil, ops.Invalidf("the handle is not that of a lookup table")
	}
	return t, nil
}

// onTable returns a runner for an op whose first input is a table.
func onTable(run func(c *ops.Call, t *table) error) ops.Runner {
	return func(c *ops.Call) error {
		t, err := operand(c)
		if err != nil {
			return err
		}
		return run(c, t)
	}
}

func size(*ops.Node) ops.Kernel {
	run := onTable(func(c *ops.Call, t *table) error {
		dense.Data[int64](c.Out[0])[0] = 0
		if e := t.read(); e != nil {
			defer t.release()
			dense.Data[int64](c.Out[0])[0] = int64(e.len)
		}
		return nil
	})
	return ops.Kernel{State: ops.ReadOnly, AnyRank: true, Shape: ops.Scalars, Run: run}
}

func export(n *ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.ReadOnly, Run: onTable(func(c *ops.Call, t *table) error {
		if err := t.checkTypes(n.Out[0], n.Out[1]); err != nil {
			return err
		}
		e := t.read()
		if e == nil {
			return status.Errorf(status.Aborted, "table %q has not been initialised", t.name)
		}
		defer t.release()
		if t.kind == bucketed {
			return t.exportBuckets(c, e)
		}
		for i, column := range []*column{&e.keys, &e.values} {
			out, err := c.Alloc(i, append([]int{e.len}, column.shape...)...)
			if err != nil {
				return err
			}
			dense.Copy(out, 0, column.data, 0, out.Len())
		}
		return nil
	})}
}

func change(apply func(t *table, keys, values *dense.Tensor) error) ops.Builder {
	return func(*ops.Node) ops.Kernel {
		return ops.Kernel{State: ops.Effect, Run: onTable(func(c *ops.Call, t *table) error {
			if err := t.checkTypes(c.In[1].DType(), c.In[2].DType()); err != nil {
				return err
			}
			return apply(t, c.In[1], c.In[2])
		})}
	}
}

func remove(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.Effect, Run: onTable(func(c *ops.Call, t *table) error { return t.remove(c.In[1]) })}
}
