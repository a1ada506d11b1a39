package ops

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/status"
)

// Trait asks the registry to do part of an op's work.
type Trait uint8

// HalfViaFloat32 computes float16 and bfloat16 in float32: the builder sees a node with float32 in their place,
// and operands and results are converted. It doesn't suit ops on variables.
const HalfViaFloat32 Trait = 1

// Blocking marks an op that may wait for another op, or for another task. It must watch Env.Context meanwhile. Package
// dataflow gives it a goroutine of its own, so that the rest of its graph goes on.
const Blocking Trait = 2

type entry struct {
	build  Builder
	traits []Trait
}

// Registry maps op names to builders. The zero value is empty. Once filled, it is safe for concurrent use.
type Registry struct {
	entries map[string]entry
	late    sync.Map // Of the entries that AddLate has made.
}

// Add gives a builder to each of the ops in a list of names that spaces separate.
func (r *Registry) Add(names string, build Builder, traits ...Trait) {
	if r.entries == nil {
		r.entries = make(map[string]entry, 1024)
	}
	for name := range strings.FieldsSeq(names) {
		if r.Has(name) {
			panic("ops: " + name + " is registered twice")
		}
		r.entries[name] = entry{build, traits}
	}
}

// AddLate gives a builder to a user's op, which has none, while the registry is in use. Names leaves it out.
func (r *Registry) AddLate(op string, build Builder) { r.late.Store(op, entry{build: build}) }

func (r *Registry) find(op string) (entry, bool) {
	if e, ok := r.entries[op]; ok {
		return e, true
	}
	late, _ := r.late.Load(op)
	e, ok := late.(entry)
	return e, ok
}

// Has reports whether an op has a builder.
func (r *Registry) Has(op string) bool {
	_, ok := r.find(op)
	return ok
}

// Blocks reports whether an op is [Blocking]. Those whose signatures say that they communicate need not say so too.
func (r *Registry) Blocks(op string) bool {
	e, _ := r.find(op)
	def, _ := catalog.Lookup(op)
	return slices.Contains(e.traits, Blocking) || def.GetIsDistributedCommunication()
}

// Names returns the ops that have builders, sorted.
func (r *Registry) Names() []string { return slices.Sorted(maps.Keys(r.entries)) }

// Build returns the kernel of a node.
func (r *Registry) Build(n *Node) (k *Kernel, err error) {
	defer Recover(&err)
	e, ok := r.find(n.Op())
	if !ok {
		return nil, status.Errorf(status.Unimplemented, "Tenon has no kernel for the op %s", n.Op())
	}
	for _, dtype := range slices.Concat(n.In, n.Out) {
		if !dtype.Valid() {
			return nil, status.Errorf(status.Unimplemented, "tensors of %v are not supported", dtype)
		}
	}
	if slices.Contains(e.traits, HalfViaFloat32) && hasHalf(n) {
		return viaFloat32(n, e.build)
	}
	return e.build(n).For(n)
}

// Recover, when deferred, turns a panic into an INTERNAL error, so that a defect in a kernel spares the host.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = status.Errorf(status.Internal, "this is a defect in Tenon: %v, at %s", cause, panicSite())
	}
}
