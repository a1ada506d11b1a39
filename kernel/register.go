package kernel

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Func computes an op's outputs from its inputs, both with lists flattened. It must not write the inputs, must be
// safe for concurrent use, and if it may take long should stop when ctx ends. Its results are copied.
//
// Its error reaches the op's caller, with the code that status.CodeOf gives it. A panic does so as INTERNAL.
type Func func(ctx context.Context, in []*tensor.Tensor) ([]*tensor.Tensor, error)

// Types limits a kernel to certain values of type attributes. One that it doesn't name may have any.
type Types map[string]tensor.DType

// Register adds a kernel for an op that [Define] has added, or for an op of TensorFlow's that Tenon lacks. build is
// called before a node first runs, maybe more than once, and its error is that of the node. A node whose dtypes fit
// no kernel is NOT_FOUND.
//
// It is ALREADY_EXISTS if the op is built in, or if a node could fit both this kernel and an earlier one.
func Register(op string, types Types, build func(n *Node) (Func, error)) error {
	registering.Lock()
	defer registering.Unlock()
	def, ok := catalog.Lookup(op)
	switch {
	case !ok:
		return status.Errorf(status.NotFound, "there is no op %q; define it first", op)
	case build == nil:
		return ops.Invalidf("the builder of a kernel for %s is nil", op)
	case families[op] == nil && (kernels.Registry().Has(op) || slices.Contains(ir.NativeOps(), op)):
		return status.Errorf(status.AlreadyExists, "the op %s is built in", op)
	}
	if err := types.check(def); err != nil {
		return err
	}
	f := families[op]
	if f == nil {
		f = newFamily(op, nil)
	}
	if slices.ContainsFunc(f.members, func(m member) bool { return m.types.overlaps(types) }) {
		return status.Errorf(status.AlreadyExists, "%s already has a kernel for %v", op, types)
	}
	f.members = append(f.members, member{maps.Clone(types), build})
	return nil
}

func (t Types) check(def *pb.OpDef) error {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		i := slices.IndexFunc(def.GetAttr(), func(attr *pb.OpDef_AttrDef) bool { return attr.GetName() == name })
		if i < 0 || def.GetAttr()[i].GetType() != "type" {
			return ops.Invalidf("%s has no type attribute %q", def.GetName(), name)
		}
		allowed := def.GetAttr()[i].GetAllowedValues().GetList().GetType()
		if !dense.DType(t[name]).Valid() || len(allowed) > 0 && !slices.Contains(allowed, pb.DataType(t[name])) {
			return ops.Invalidf("the attribute %q of %s can't be %v", name, def.GetName(), t[name])
		}
	}
	return nil
}

func (t Types) overlaps(other Types) bool {
	for name, dtype := range t {
		if theirs, ok := other[name]; ok && theirs != dtype {
			return false
		}
	}
	return true
}

// family is the kernels of one op.
type family struct {
	shape   func(n *Node, in []tensor.Shape) ([]tensor.Shape, error)
	members []member
}

type member struct {
	types Types
	build func(n *Node) (Func, error)
}

var (
	registering sync.RWMutex // Guards families, and the members of each.
	families    = map[string]*family{}
)

func newFamily(op string, shape func(n *Node, in []tensor.Shape) ([]tensor.Shape, error)) *family {
	f := &family{shape: shape}
	families[op] = f
	kernels.Registry().AddLate(op, f.build)
	return f
}

// choose returns the kernel that a node's dtypes fit.
func (f *family) choose(n *ops.Node) (member, error) {
	actual := Types{}
	for _, attr := range n.Def.GetAttr() {
		if attr.GetType() == "type" {
			actual[attr.GetName()] = tensor.DType(n.Type(attr.GetName()))
		}
	}
	registering.RLock()
	defer registering.RUnlock()
	for _, m := range f.members {
		if m.types.overlaps(actual) {
			return m, nil
		}
	}
	return member{}, status.Errorf(status.NotFound, "%s has no kernel for %v", n.Op(), actual)
}
