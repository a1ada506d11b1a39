// Package kernellist describes the kernels that a program has, in TensorFlow's terms.
package kernellist

import (
	"maps"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/custom"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/pb/capipb"
)

// Where lists the kernels of the ops that are wanted. Its elements must not be modified.
func Where(wanted func(op string) bool) *capipb.KernelList {
	list := new(capipb.KernelList)
	for _, op := range custom.BuiltIn() {
		if wanted(op) {
			list.Kernel = append(list.Kernel, builtIn(op))
		}
	}
	for _, k := range custom.Kernels() {
		if !wanted(k.Op) {
			continue
		}
		def := &capipb.KernelDef{
			Op: k.Op, DeviceType: k.Device, Label: k.Label, Priority: int32(k.Priority), HostMemoryArg: k.OnHost,
		}
		for _, name := range slices.Sorted(maps.Keys(k.Types)) {
			def.Constraint = append(def.Constraint, constraint(name, k.Types[name]))
		}
		list.Kernel = append(list.Kernel, def)
	}
	return list
}

func constraint(attr string, dtypes ...dense.DType) *capipb.KernelDef_AttrConstraint {
	return &capipb.KernelDef_AttrConstraint{Name: attr, AllowedValues: ops.Attr(dtypes)}
}

var described sync.Map // From a built-in op to its KernelDef.

// builtIn finds an op's constraints by trying each dtype for each attribute, since builders don't declare them.
func builtIn(op string) *capipb.KernelDef {
	if def, ok := described.Load(op); ok {
		return def.(*capipb.KernelDef)
	}
	def := &capipb.KernelDef{Op: op, DeviceType: custom.CPU}
	signature, _ := catalog.Lookup(op)
	for _, attr := range signature.GetAttr() {
		if attr.GetType() != "type" {
			continue
		}
		legal := legalTypes(attr)
		taken := slices.DeleteFunc(slices.Clone(legal), func(dtype dense.DType) bool {
			return graphdef.CheckKernel(op, custom.CPU, ops.Attrs{attr.GetName(): dtype}.Encode()) != nil
		})
		if len(taken) > 0 && len(taken) < len(legal) {
			def.Constraint = append(def.Constraint, constraint(attr.GetName(), taken...))
		}
	}
	described.Store(op, def)
	return def
}

func legalTypes(attr *pb.OpDef_AttrDef) (dtypes []dense.DType) {
	allowed := attr.GetAllowedValues().GetList().GetType()
	for _, number := range slices.Sorted(maps.Keys(pb.DataType_name)) {
		if dtype := dense.DType(number); dtype.Valid() &&
			(len(allowed) == 0 || slices.Contains(allowed, pb.DataType(number))) {
			dtypes = append(dtypes, dtype)
		}
	}
	return dtypes
}
