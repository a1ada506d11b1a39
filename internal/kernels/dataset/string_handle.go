package dataset

import (
	"crypto/rand"
	"runtime"
	"sync"
	"weak"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// directory maps tokens to weak pointers: a string keeps no iterator alive.
type directory struct{ sync.Map }

func directoryOf(env *ops.Env) (*directory, error) {
	name := resource.Name{Container: "tf.data", Shared: "string handles"}
	return resource.Find(env.Resources, name, func() *directory { return new(directory) })
}

func toStringHandle(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.ReadOnly, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		known, err := directoryOf(c.Env)
		if err != nil {
			return err
		}
		return with(c, 0, func(it *iterator) error {
			if it.token == "" {
				it.token = rand.Text()
			}
			if _, listed := known.LoadOrStore(it.token, weak.Make(it)); !listed {
				runtime.AddCleanup(it, known.Delete, any(it.token))
			}
			dense.Data[string](c.Out[0])[0] = it.token
			return nil
		})
	}}
}

func fromStringHandle(n *ops.Node) ops.Kernel {
	want := declared(n)
	return ops.Kernel{State: ops.ReadOnly, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		if c.In[0].Rank() != 0 {
			return ops.Invalidf("string_handle must be a scalar, and has the shape %v", c.In[0].Shape())
		}
		known, err := directoryOf(c.Env)
		if err != nil {
			return err
		}
		found, _ := known.Load(dense.Data[string](c.In[0])[0])
		pointer, _ := found.(weak.Pointer[iterator])
		it := pointer.Value()
		if it == nil {
			return status.Errorf(status.NotFound, "the string names no iterator of this task, or one that is gone")
		}
		dense.Data[any](c.Out[0])[0] = it
		return want.admit(it.structure)
	}}
}
