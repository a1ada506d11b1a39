package cluster

import (
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
)

// Sum returns, for each of some tensors, the sum of all the members' values. Every member gets the same bits. Small
// tensors travel together, so give all that you have in one call. The tensors are floats, int32 or int64, and nil
// stays nil, as the gradient of an unused variable is.
//
// Gradients pass through, as those of the sum of all the members' losses.
func (g *Group) Sum(s *eager.Scope, xs ...*eager.Handle) []*eager.Handle {
	return g.inBuckets(s, xs, func(x *eager.Handle) *eager.Handle { return g.reduce(s, x, "Id") })
}

// Mean is like [Group.Sum], divided by the number of members.
func (g *Group) Mean(s *eager.Scope, xs ...*eager.Handle) []*eager.Handle {
	return g.inBuckets(s, xs, func(x *eager.Handle) *eager.Handle { return g.reduce(s, x, "Div") })
}

// Gather joins the members' values of x along the first axis, in the order of their ranks. It is a float16, float32,
// float64, int32 or int64. Gradients pass through, as for [Group.Sum].
func (g *Group) Gather(s *eager.Scope, x eager.Operand) *eager.Handle {
	return g.checked(s, 1, func() []*eager.Handle {
		return grad.Custom(s, func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			return []*eager.Handle{raw.CollectiveGatherV2(s, in[0], g.size, groupKey, 0, nil, g.attrs()...)}
		}, func(s *eager.Scope, _ *grad.Forward, up []*eager.Handle) []*eager.Handle {
			return op.Split(s, g.reduce(s, up[0], "Id"), 0, g.size)[g.rank:][:1]
		}, x)
	})[0]
}

// Broadcast returns the values that some tensors have on the member of rank 0. The others' give only their dtypes and
// shapes. They are bools, or what [Group.Gather] takes, and have no gradient.
func (g *Group) Broadcast(s *eager.Scope, xs ...*eager.Handle) []*eager.Handle {
	s = (*eager.Scope)((*engine.Scope)(s).WithoutRecorders())
	return g.inBuckets(s, xs, func(x *eager.Handle) *eager.Handle {
		if g.rank == 0 {
			return raw.CollectiveBcastSendV2(s, x, g.size, groupKey, 0, g.attrs()...)
		}
		return raw.CollectiveBcastRecvV2(s, g.size, groupKey, 0, op.Shape(s, x), x.DType(), g.attrs()...)
	})
}

// Synchronize gives variables the values that they have on the member of rank 0, as after that has restored a
// checkpoint. All members must give the same names.
func (g *Group) Synchronize(s *eager.Scope, variables map[string]*eager.Variable) error {
	s = (*eager.Scope)((*engine.Scope)(s).WithOwnErr())
	names := slices.Sorted(maps.Keys(variables))
	values := make([]*eager.Handle, len(names))
	for i, name := range names {
		values[i] = variables[name].Read(s)
	}
	values = g.Broadcast(s, values...)
	for _, value := range values {
		if err := value.Err(); err != nil {
			return err
		}
	}
	for i, name := range names {
		variables[name].Assign(s, values[i])
	}
	return s.Err()
}

// attrs have each call take the next instance key when it runs. Keys that were fixed while tracing would part on
// members that trace at different times.
func (g *Group) attrs() []eager.Attr {
	return []eager.Attr{
		raw.WithCommunicationHint(collective.InOrderHint), raw.WithTimeoutSeconds(float32(g.timeout.Seconds())),
	}
}

func (g *Group) reduce(s *eager.Scope, x *eager.Handle, final string) *eager.Handle {
	return grad.Custom(s, func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{raw.CollectiveReduceV2(s, in[0], g.size, groupKey, 0, nil, "Add", final, g.attrs()...)}
	}, func(s *eager.Scope, _ *grad.Forward, up []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{g.reduce(s, up[0], final)}
	}, x)[0]
}

// checked makes a call with n results. If that fails it ends the group, since the others may be waiting for it.
func (g *Group) checked(s *eager.Scope, n int, call func() []*eager.Handle) []*eager.Handle {
	var results []*eager.Handle
	if (*engine.Scope)(s).Context() == (*engine.Context)(g.context) {
		results = call()
	} else {
		results = slices.Repeat([]*eager.Handle{eager.Poison(status.Errorf(status.InvalidArgument,
			"the scope is not the group's; make it with Group.NewScope"))}, n)
	}
	for _, h := range results {
		if h != nil && (*engine.Handle)(h).Fault() != nil {
			g.runtime.Abort(status.Annotate(h.Err(), "rank %d has failed", g.rank))
		}
	}
	return results
}

// Each message costs round trips, and each packed byte two copies.
const (
	largestPacked = 1 << 20
	largestBucket = 16 << 20
)

// buckets returns the indices of the tensors that travel together.
func buckets(xs []*eager.Handle) (all [][]int) {
	type bucket struct{ index, bytes int }
	open := map[dense.DType]bucket{}
	for i, x := range xs {
		if x == nil {
			continue
		}
		dtype, shape := dense.DType(x.DType()), (*engine.Handle)(x).Shape()
		if x.Err() != nil || !shape.Known() || shape.Len()*dtype.Size() > largestPacked {
			all = append(all, []int{i})
			continue
		}
		bytes := shape.Len() * dtype.Size()
		b, ok := open[dtype]
		if !ok || b.bytes+bytes > largestBucket {
			b, all = bucket{index: len(all)}, append(all, nil)
		}
		all[b.index], open[dtype] = append(all[b.index], i), bucket{b.index, b.bytes + bytes}
	}
	return all
}

// inBuckets applies a collective to some tensors, in few calls.
func (g *Group) inBuckets(s *eager.Scope, xs []*eager.Handle, apply func(*eager.Handle) *eager.Handle) []*eager.Handle {
	return g.checked(s, len(xs), func() []*eager.Handle {
		results := slices.Clone(xs)
		if g.size == 1 {
			return results
		}
		for _, bucket := range buckets(xs) {
			whole := apply(pack(s, xs, bucket))
			if (*engine.Handle)(whole).Fault() != nil { // Later buckets might be out of step with the others'.
				return slices.Repeat([]*eager.Handle{whole}, len(xs))
			}
			unpack(s, results, bucket, whole)
		}
		return results
	})
}

func pack(s *eager.Scope, xs []*eager.Handle, bucket []int) *eager.Handle {
	if len(bucket) == 1 {
		return xs[bucket[0]]
	}
	flat := make([]*eager.Handle, len(bucket))
	for k, i := range bucket {
		flat[k] = op.Reshape(s, xs[i], -1)
	}
	return raw.ConcatV2(s, flat, 0)
}

// unpack replaces the tensors of a bucket by the parts of whole.
func unpack(s *eager.Scope, xs []*eager.Handle, bucket []int, whole *eager.Handle) {
	if len(bucket) == 1 {
		xs[bucket[0]] = whole
		return
	}
	lengths := make([]int, len(bucket))
	for k, i := range bucket {
		lengths[k] = dense.Shape(xs[i].Shape()).Len()
	}
	for k, part := range op.SplitSizes(s, whole, 0, lengths...) {
		xs[bucket[k]] = raw.Reshape(s, part, []int(xs[bucket[k]].Shape()))
	}
}
