package op

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

// Equal returns x == y.
func Equal(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.Equal(s, x, y) }

// NotEqual returns x != y.
func NotEqual(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.NotEqual(s, x, y) }

// Less returns x < y.
func Less(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.Less(s, x, y) }

// LessEqual returns x <= y.
func LessEqual(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.LessEqual(s, x, y) }

// Greater returns x > y.
func Greater(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.Greater(s, x, y) }

// GreaterEqual returns x >= y.
func GreaterEqual(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.GreaterEqual(s, x, y) }

// And returns x && y.
func And(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.LogicalAnd(s, x, y) }

// Or returns x || y.
func Or(s *eager.Scope, x, y eager.Operand) *eager.Handle { return raw.LogicalOr(s, x, y) }

// Not returns !x.
func Not(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.LogicalNot(s, x) }

// IsFinite tells which elements are neither infinite nor NaN.
func IsFinite(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.IsFinite(s, x) }

// Where returns the elements of x where condition is true, and those of y elsewhere.
func Where(s *eager.Scope, condition, x, y eager.Operand) *eager.Handle {
	return raw.SelectV2(s, condition, x, y)
}
