package list

import (
	"crypto/rand"
	"runtime"
	"sync"
	"unsafe"
	"weak"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// namedArray serves the older ops, whose handle is a container and a name. The handle's string points into name, so
// the array lives as long as a tensor refers to it, as a resource's handle would make it.
type namedArray struct {
	name  arrayName
	array *tensorArray
}

type arrayName [26]byte

// namedArrays maps each arrayName to a weak pointer to its namedArray.
var namedArrays sync.Map

// setHandle makes output 0 the handle of a, and any other output a flow.
func setHandle(c *ops.Call, a *tensorArray) error {
	if c.Out[0].DType() == dense.Resource {
		dense.Data[any](c.Out[0])[0] = a
		c.Out[1].Zero()
		return nil
	}
	named := &namedArray{array: a}
	copy(named.name[:], rand.Text())
	namedArrays.Store(named.name, weak.Make(named))
	runtime.AddCleanup(named, func(name arrayName) { namedArrays.Delete(name) }, named.name)
	handle := dense.Data[string](c.Out[0])
	handle[0], handle[1] = "_tensor_arrays", unsafe.String(&named.name[0], len(named.name))
	return nil
}

// handleShapes is the rule of an op whose outputs setHandle makes.
func handleShapes(s *ops.Shapes) error {
	if s.NumOut() == 1 {
		s.SetDims(0, 2)
		return nil
	}
	return ops.Scalars(s)
}

func arrayOf(handle *dense.Tensor) (*tensorArray, error) {
	if a, ok := handle.Boxed().(*tensorArray); ok {
		return a, nil
	}
	if handle.DType() == dense.String && handle.Len() == 2 {
		var name arrayName
		copy(name[:], dense.Data[string](handle)[1])
		if found, ok := namedArrays.Load(name); ok {
			if named := found.(weak.Pointer[namedArray]).Value(); named != nil {
				return named.array, nil
			}
		}
	}
	return nil, ops.Invalidf("input 0 is not the handle of a tensor array")
}
