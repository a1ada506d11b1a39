package resource

import "github.com/tenon-ml/tenon/internal/dense"

// Home is where the value of a variable on a device is.
type Home interface {
	Read() (*dense.Tensor, error)
	Write(t *dense.Tensor) error
}

// NewProxy returns a stand-in for a variable on a device. Snapshot, Assign and Adopt go to its home. Kernels are never
// given one.
func NewProxy(name string, dtype dense.DType, shape dense.Shape, home Home) *Variable {
	v := NewVariable(name, dtype, shape)
	v.home = home
	return v
}

// Home returns what NewProxy was given, and nil for any other variable.
func (v *Variable) Home() Home { return v.home }

// fetch returns a new version each time, since the device doesn't tell of changes.
func (v *Variable) fetch() (*dense.Constant, uint64, error) {
	t, err := v.home.Read()
	if err != nil {
		return nil, v.Version(), err
	}
	return dense.Share(t), v.version.Add(1), nil
}
