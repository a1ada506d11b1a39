package op

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

// Add returns x + y.
func Add(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.AddV2(s, x, y) }

// Sub returns x - y.
func Sub(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.Sub(s, x, y) }

// Mul returns x * y, element by element.
func Mul(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.Mul(s, x, y) }

// Div returns x / y for floats and complex numbers. [FloorDiv] divides integers.
func Div(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.RealDiv(s, x, y) }

// FloorDiv returns x / y, rounded down.
func FloorDiv(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.FloorDiv(s, x, y) }

// Mod returns what [FloorDiv] leaves, which has the sign of y.
func Mod(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.FloorMod(s, x, y) }

// Pow returns x to the power y.
func Pow(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.Pow(s, x, y) }

// Maximum returns the greater of each pair of elements.
func Maximum(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.Maximum(s, x, y) }

// Minimum returns the lesser of each pair of elements.
func Minimum(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.Minimum(s, x, y) }

// Neg returns -x.
func Neg(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Neg(s, x) }

// Abs returns the magnitudes of real numbers.
func Abs(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Abs(s, x) }

// Sign returns -1, 0 or 1.
func Sign(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Sign(s, x) }

// Square returns x * x.
func Square(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Square(s, x) }

// Sqrt returns square roots.
func Sqrt(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Sqrt(s, x) }

// Rsqrt returns the reciprocals of square roots.
func Rsqrt(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Rsqrt(s, x) }

// Exp returns e to the power x.
func Exp(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Exp(s, x) }

// Log returns natural logarithms.
func Log(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Log(s, x) }

// Log1p returns log(1 + x), accurately even for a small x.
func Log1p(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Log1p(s, x) }

// Sin returns the sines of angles in radians.
func Sin(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Sin(s, x) }

// Cos returns the cosines of angles in radians.
func Cos(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Cos(s, x) }

// Floor rounds down.
func Floor(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Floor(s, x) }

// Ceil rounds up.
func Ceil(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Ceil(s, x) }

// Round rounds to the nearest whole number, and halves to the even one.
func Round(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Round(s, x) }

// Clip returns x, raised to low and lowered to high.
func Clip(s *eager.Scope, x, low, high eager.Operand) *eager.Handle {
	return Maximum(s, Minimum(s, x, high), low)
}
