package golden

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// limits allow |got - want| <= Relative·|want| + Absolute. NaN and infinities must match. The zero value asks for
// equal elements, and tells -0 from 0.
type limits struct {
	Relative, Absolute float64
	Mean               float64 // If not 0, the most that the elements may differ on average.
}

// verdict compares the outcome of a call with TensorFlow's.
func (r record) verdict(t *testing.T, got tenon.Tensors, err error) error {
	t.Helper()
	if len(r.Codes) > 0 {
		if !slices.Contains(r.Codes, status.CodeOf(err).String()) {
			return fmt.Errorf("want an error in %v, got %v", r.Codes, err) //nolint:errorlint // It may be nil.
		}
		return nil
	}
	if err != nil {
		return err
	}
	want := r.tensors(t, r.Outputs, len(r.Inputs))
	for i, key := range r.Outputs {
		if got[key] == nil {
			return fmt.Errorf("there is no output %s", key)
		}
		if err := r.Limits[i].compare((*dense.Tensor)(got[key]), (*dense.Tensor)(want[key])); err != nil {
			return fmt.Errorf("output %s, %v: %w", key, (*dense.Tensor)(want[key]), err)
		}
	}
	return nil
}

func (l limits) compare(got, want *dense.Tensor) error {
	if got.DType() != want.DType() || !got.Shape().Equal(want.Shape()) {
		return fmt.Errorf("got %v", got)
	}
	if dense.Identical(got, want) {
		return nil
	}
	if l == (limits{}) && !want.DType().IsFloat() && !want.DType().IsComplex() {
		for i := range want.Len() {
			if g, w := got.Section(i, nil), want.Section(i, nil); !dense.Identical(&g, &w) {
				return fmt.Errorf("element %d is %s, want %s", i, show(&g), show(&w))
			}
		}
	}
	total := 0.0
	for i := range want.Len() {
		g, w := element(got, i), element(want, i)
		if !l.allow(g, w) {
			return fmt.Errorf("element %d is %v, want %v within %+v", i, g, w, l)
		}
		total += cmplx.Abs(g - w)
	}
	if mean := total / float64(want.Len()); l.Mean > 0 && mean > l.Mean {
		return fmt.Errorf("the elements differ by %v on average, want at most %v", mean, l.Mean)
	}
	return nil
}

func (l limits) allow(got, want complex128) bool {
	switch {
	case hasNaN(got) || hasNaN(want):
		return hasNaN(got) && hasNaN(want)
	case l == limits{}:
		return got == want && math.Signbit(real(got)) == math.Signbit(real(want))
	case cmplx.IsInf(want):
		return got == want
	}
	return cmplx.Abs(got-want) <= l.Relative*cmplx.Abs(want)+l.Absolute
}

func hasNaN(x complex128) bool { return math.IsNaN(real(x)) || math.IsNaN(imag(x)) }

func element(t *dense.Tensor, i int) complex128 {
	switch t.DType() {
	case dense.Complex64:
		return complex128(dense.Data[complex64](t)[i])
	case dense.Complex128:
		return dense.Data[complex128](t)[i]
	}
	return complex(t.Float(i), 0)
}

func show(scalar *dense.Tensor) string {
	if scalar.DType() == dense.String {
		return fmt.Sprintf("%q", dense.Data[string](scalar)[0])
	}
	return fmt.Sprint(scalar.Int(0))
}

func TestTheComparisonCanFail(t *testing.T) {
	nan, inf, near := math.NaN(), math.Inf(1), limits{Relative: 0.01, Absolute: 0.5}
	for _, c := range []struct {
		limits    limits
		got, want *dense.Tensor
		same      bool
	}{
		{near, dense.Vector(101.4, nan, inf), dense.Vector(100, -nan, inf), true},
		{near, dense.Vector(101.6), dense.Vector(100.0), false},
		{near, dense.Vector(nan), dense.Vector(1.0), false},
		{near, dense.Vector(1.0), dense.Vector(nan), false},
		{near, dense.Vector(1e300), dense.Vector(inf), false},
		{near, dense.Vector(1 + 1i), dense.Vector(1 - 1i), false},
		{near, dense.Vector[float32](1), dense.Vector(1.0), false},
		{near, dense.Scalar(1.0), dense.Vector(1.0), false},
		{limits{}, dense.Vector(math.Copysign(0, -1)), dense.Vector(0.0), false},
		{limits{}, dense.Vector[int64](1<<60 + 1), dense.Vector[int64](1 << 60), false},
		{limits{}, dense.Vector("a", "b"), dense.Vector("a", "c"), false},
		{limits{Absolute: 3, Mean: 1}, dense.Vector[uint8](2, 0), dense.Vector[uint8](0, 0), true},
		{limits{Absolute: 3, Mean: 1}, dense.Vector[uint8](2, 2), dense.Vector[uint8](0, 0), false},
	} {
		if err := c.limits.compare(c.got, c.want); (err == nil) != c.same {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
