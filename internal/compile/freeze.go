package compile

import (
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/resource"
)

// Freezer turns reads of variables into constants, and remembers which versions it took.
type Freezer struct {
	// Accept says whether a variable may be treated as a constant.
	Accept func(*resource.Variable) bool

	frozen []frozenVariable
	values map[*resource.Variable]*ir.Value
}

type frozenVariable struct {
	variable *resource.Variable
	version  uint64
}

// Changed returns the frozen variables that have been written since. If there are any, the graph is out of date.
func (f *Freezer) Changed() []*resource.Variable {
	var changed []*resource.Variable
	for _, frozen := range f.frozen {
		if frozen.variable.Version() != frozen.version {
			changed = append(changed, frozen.variable)
		}
	}
	return changed
}

// read returns the constant that a node gives if it reads a variable that can be frozen, and otherwise nil.
func (f *Freezer) read(n *ir.Node, in []*ir.Value) *ir.Value {
	if f == nil || n.Op != "ReadVariableOp" || in[0].Const == nil {
		return nil
	}
	v, ok := in[0].Const.Tensor().Boxed().(*resource.Variable)
	if !ok || v.DType() != n.Out[0].DType || !f.Accept(v) {
		return nil
	}
	if f.values[v] == nil {
		value, version, err := v.Snapshot()
		if err != nil {
			return nil // The node stays, and reports this if it is still so when it runs.
		}
		if f.values == nil {
			f.values = map[*resource.Variable]*ir.Value{}
		}
		f.values[v], f.frozen = ir.Constant(value), append(f.frozen, frozenVariable{v, version})
	}
	return f.values[v]
}
