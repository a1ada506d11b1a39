// Package custom holds the ops and kernels that users add, in Go or in C, for the whole program. All of it is safe
// while other ops run.
package custom

import (
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// CPU is the one type of device whose kernels run. Those of others are only listed.
const CPU = "CPU"

// ShapeFunc checks the shapes of a node's inputs, which it may keep, and returns those of its outputs.
type ShapeFunc func(n *ops.Node, in []dense.Shape) ([]dense.Shape, error)

// Func computes the outputs of a call, and gives them to deliver, which copies them.
type Func func(c *ops.Call, deliver func(out []*dense.Tensor) error) error

// Kernel is one way to run an op.
type Kernel struct {
	Op, Device string
	// Types limits it to certain values of type attributes.
	Types map[string]dense.DType
	// Label, if not empty, limits it to the nodes whose attribute _kernel is that.
	Label string
	// Priority chooses among the kernels that fit a node.
	Priority int
	// OnHost names the arguments that must be in host memory, as all are on a CPU.
	OnHost []string
	// Build is called whenever a node is examined, and may be long before a run. If it is nil, Create is called just
	// before the node first runs with one set of resources, and destroy, if not nil, when those end.
	Build  func(n *ops.Node) (Func, error)
	Create func(n *ops.Node) (run Func, destroy func(), err error)
}

// family is all that users have given for one op.
type family struct {
	shape   ShapeFunc
	kernels []*Kernel
}

var (
	registering sync.RWMutex // Guards the two below, and each family.
	families    = map[string]*family{}
	defined     []*pb.OpDef
)

func familyOf(op string) *family {
	if families[op] == nil {
		families[op] = new(family)
	}
	return families[op]
}

// Define adds an op, and keeps its signature. A name that is taken is ALREADY_EXISTS. shape may be nil.
func Define(def *pb.OpDef, shape ShapeFunc) error {
	name := def.GetName()
	if !regexp.MustCompile(`^[A-Z][A-Za-z0-9_>]*$`).MatchString(name) {
		return ops.Invalidf("an op's name must be a capital letter and then letters, digits and _, and is %q", name)
	}
	if err := checkArgs(def); err != nil {
		return status.Annotate(err, "op %s", name)
	}
	registering.Lock()
	defer registering.Unlock()
	if _, taken := catalog.Lookup(name); taken {
		return status.Errorf(status.AlreadyExists, "there is already an op %s", name)
	}
	f := familyOf(name)
	f.shape, defined = shape, append(defined, def)
	kernels.Registry().AddLate(name, f.build)
	catalog.Add(def)
	return nil
}

func checkArgs(def *pb.OpDef) error {
	taken := map[string]bool{}
	for _, attr := range def.GetAttr() {
		taken[attr.GetName()] = true
	}
	for _, arg := range slices.Concat(def.GetInputArg(), def.GetOutputArg()) {
		switch {
		case taken[arg.GetName()]:
			return ops.Invalidf("the name %q is used twice", arg.GetName())
		case arg.GetIsRef():
			return status.Errorf(status.Unimplemented, "%q is a reference, which a custom kernel can't use",
				arg.GetName())
		}
		taken[arg.GetName()] = true
	}
	return nil
}

// Ops returns the signatures of TensorFlow's ops and then of users', which must not be modified.
func Ops() []*pb.OpDef {
	var defs []*pb.OpDef
	for _, name := range catalog.Names() {
		def, _ := catalog.Lookup(name)
		defs = append(defs, def)
	}
	registering.RLock()
	defer registering.RUnlock()
	return append(defs, defined...)
}

// BuiltIn returns the ops that Tenon itself runs, sorted.
func BuiltIn() []string { return builtIn() }

var builtIn = sync.OnceValue(func() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(kernels.Registry().Names(), ir.NativeOps()...))))
})

// Register adds a kernel, whose op may be defined later. It is ALREADY_EXISTS if that is built in, or if nothing could
// choose between this kernel and an earlier one.
func Register(k Kernel) error {
	k.Types = maps.Clone(k.Types)
	registering.Lock()
	defer registering.Unlock()
	if k.Device == CPU && slices.Contains(BuiltIn(), k.Op) {
		return status.Errorf(status.AlreadyExists, "the op %s is built in", k.Op)
	}
	if def, known := catalog.Lookup(k.Op); known {
		if err := k.checkTypes(def); err != nil {
			return err
		}
	}
	f := familyOf(k.Op)
	if slices.ContainsFunc(f.kernels, k.rivals) {
		return status.Errorf(status.AlreadyExists, "%s already has a kernel for %v", k.Op, k.Types)
	}
	if f.kernels = append(f.kernels, &k); k.Device == CPU {
		kernels.Registry().AddLate(k.Op, f.build)
	}
	return nil
}

// Kernels returns those that have been registered, by op.
func Kernels() (all []*Kernel) {
	registering.RLock()
	defer registering.RUnlock()
	for _, op := range slices.Sorted(maps.Keys(families)) {
		all = append(all, families[op].kernels...)
	}
	return all
}

func (k *Kernel) checkTypes(def *pb.OpDef) error {
	for _, name := range slices.Sorted(maps.Keys(k.Types)) {
		i := slices.IndexFunc(def.GetAttr(), func(attr *pb.OpDef_AttrDef) bool {
			return attr.GetName() == name && (attr.GetType() == "type" || attr.GetType() == "list(type)")
		})
		if i < 0 {
			return ops.Invalidf("%s has no type attribute %q", def.GetName(), name)
		}
		dtype, allowed := k.Types[name], def.GetAttr()[i].GetAllowedValues().GetList().GetType()
		if !dtype.Valid() || len(allowed) > 0 && !slices.Contains(allowed, pb.DataType(dtype)) {
			return ops.Invalidf("the attribute %q of %s can't be %v", name, def.GetName(), dtype)
		}
	}
	return nil
}

func (k *Kernel) rivals(other *Kernel) bool {
	for name, dtype := range k.Types {
		if theirs, ok := other.Types[name]; ok && theirs != dtype {
			return false
		}
	}
	return k.Device == other.Device && k.Label == other.Label && k.Priority == other.Priority
}

func (k *Kernel) fits(types map[string][]dense.DType, label string) bool {
	for name, dtype := range k.Types {
		actual, declared := types[name]
		if !declared || slices.ContainsFunc(actual, func(other dense.DType) bool { return other != dtype }) {
			return false
		}
	}
	return k.Device == CPU && k.Label == label
}

// choose returns the kernel for a node, and the op's shape function.
func (f *family) choose(n *ops.Node) (best *Kernel, shape ShapeFunc, err error) {
	types := map[string][]dense.DType{}
	for _, attr := range n.Def.GetAttr() {
		switch name := attr.GetName(); attr.GetType() {
		case "type":
			types[name] = []dense.DType{n.Type(name)}
		case "list(type)":
			types[name] = n.Types(name)
		}
	}
	registering.RLock()
	defer registering.RUnlock()
	for _, k := range f.kernels {
		if k.fits(types, string(n.Attrs()["_kernel"].GetS())) && (best == nil || k.Priority > best.Priority) {
			best = k
		}
	}
	if best == nil {
		shown := map[string]any{}
		for name, dtypes := range types {
			if shown[name] = dtypes; len(dtypes) == 1 {
				shown[name] = dtypes[0]
			}
		}
		return nil, nil, status.Errorf(status.NotFound, "%s has no kernel for %v", n.Op(), shown)
	}
	return best, f.shape, nil
}
