package dataset

import (
	"cmp"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/variant"
	"github.com/tenon-ml/tenon/status"
)

// iterator is the resource. It deals the elements out to its shards in turn, and a plain one has one shard.
type iterator struct {
	structure
	factory *function // Makes the dataset of a one-shot iterator.

	turns       resource.Turns // Guards the rest.
	cursor      *cursor
	waiting     [][]element // For each shard, what it has been dealt and has not taken.
	dealt       int
	incarnation int // How often it has been started.
	token       string
}

func createIterator(n *ops.Node) ops.Kernel {
	want, factory, shards := declared(n), functionsOf(n)["dataset_factory"], 1
	if n.Has("devices") {
		shards = len(n.Strings("devices"))
	}
	construct := func() *iterator {
		return &iterator{structure: want, factory: factory, turns: make(resource.Turns, 1),
			waiting: make([][]element, shards)}
	}
	if strings.HasPrefix(n.Op(), "Anonymous") || n.String("shared_name") == resource.Anonymous {
		return ops.Kernel{State: ops.Effect, Shape: ops.Scalars, Run: func(c *ops.Call) error {
			for _, out := range c.Out {
				dense.Data[any](out)[0] = placeholder{} // The second is a deleter, whose work the collector does.
			}
			dense.Data[any](c.Out[0])[0] = construct()
			return nil
		}}
	}
	name := resource.Name{Container: n.String("container"), Shared: cmp.Or(n.String("shared_name"), "iterator "+n.Name)}
	return ops.Kernel{State: ops.Handle, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		it, err := resource.Find(c.Env.Resources, name, construct)
		if err != nil {
			return err
		}
		dense.Data[any](c.Out[0])[0] = it
		return status.Annotate(it.admit(want), "iterator %q exists with other attributes", name.Shared)
	}}
}

// with calls use while no other run has the iterator in an input.
func with(c *ops.Call, input int, use func(it *iterator) error) error {
	it, ok := c.In[input].Boxed().(*iterator)
	if !ok {
		return ops.Invalidf("the handle is not that of an iterator")
	}
	select {
	case it.turns <- struct{}{}:
	default:
		// The run that has the iterator may be waiting to write its model's state.
		own := resource.TurnOf(c.Env.Context)
		own.Yield()
		_, _, err := it.turns.Take(c.Env.Context)
		if err == nil {
			if err = own.Resume(c.Env.Context); err != nil {
				<-it.turns
			}
		}
		if err != nil {
			return status.Annotate(err, "waiting for the iterator")
		}
	}
	defer func() { <-it.turns }()
	return use(it)
}

func (it *iterator) stop() {
	it.cursor.close()
	it.cursor, it.dealt = nil, 0
	clear(it.waiting)
}

func (it *iterator) start(handle *dense.Tensor) error {
	d, err := datasetIn(handle)
	if err == nil {
		err = status.Annotate(it.admit(d.structure()), "the dataset does not suit the iterator")
	}
	if err != nil {
		return err
	}
	it.stop()
	it.cursor = traverse(d)
	it.incarnation++
	return nil
}

func (it *iterator) startOnce(env *ops.Env) error {
	if it.factory == nil {
		return status.Errorf(status.FailedPrecondition, "the iterator has not been initialised; run its initializer first")
	}
	if err := it.factory.resolve(env); err != nil {
		return err
	}
	once := &traversal{env: env, compiled: map[*function]ops.Compiled{}}
	made, err := once.call(closure{function: it.factory})
	if err != nil {
		return err
	}
	if len(made) != 1 {
		return ops.Invalidf("dataset_factory must return one dataset, and returned %v", made)
	}
	return it.start(made[0])
}

// next returns a shard's next element, or nil at the end.
func (it *iterator) next(env *ops.Env, shard int) (element, error) {
	if it.cursor == nil {
		if err := it.startOnce(env); err != nil {
			return nil, err
		}
	}
	it.cursor.env = env
	defer func() { it.cursor.env = nil }()
	for len(it.waiting[shard]) == 0 {
		e, err := it.cursor.next()
		if e == nil {
			return nil, err
		}
		to := it.dealt % len(it.waiting)
		if it.dealt++; to == shard {
			return e, nil
		}
		it.waiting[to] = append(it.waiting[to], e)
	}
	e := it.waiting[shard][0]
	it.waiting[shard] = it.waiting[shard][1:]
	return e, nil
}

func makeIterator(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.Effect, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		return with(c, 1, func(it *iterator) error {
			err := it.start(c.In[0])
			for _, out := range c.Out {
				out.SetInt(0, it.incarnation)
			}
			return err
		})
	}}
}

// pull returns the next element of an op's iterator, for the shard in its other inputs if it has any.
func pull(c *ops.Call) (e element, err error) {
	err = with(c, 0, func(it *iterator) (err error) {
		shard := 0
		if len(c.In) > 1 {
			if c.In[1].Len() != 1 || c.In[2].Len() != 1 || c.In[2].Int(0) != it.incarnation {
				return ops.Invalidf("want one shard of the incarnation %d; the iterator has been started again",
					it.incarnation)
			}
			if shard = c.In[1].Int(0); shard < 0 || shard >= len(it.waiting) {
				return ops.Invalidf("shard_num must be from 0 to %d, and is %d", len(it.waiting)-1, shard)
			}
		}
		e, err = it.next(c.Env, shard)
		return err
	})
	return e, err
}

func getNext(n *ops.Node) ops.Kernel {
	return yielding(n, func(c *ops.Call) (element, error) {
		e, err := pull(c)
		if e == nil && err == nil {
			err = status.Errorf(status.OutOfRange, "End of sequence") // Bindings look for these words.
		}
		return e, err
	})
}

func getNextAsOptional(n *ops.Node) ops.Kernel {
	want := declared(n)
	return ops.Kernel{State: ops.Effect, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		e, err := pull(c)
		dense.Data[any](c.Out[0])[0] = &variant.Optional{Values: e}
		return cmp.Or(err, want.admit(structureOf(e)))
	}}
}

func deleteIterator(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.Effect, Run: func(c *ops.Call) error {
		return with(c, 0, func(it *iterator) error {
			it.stop()
			return nil
		})
	}}
}
