package ir

import (
	"fmt"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
)

// String gives a value's ID and shape, or for a constant its shape or its few numbers.
func (v *Value) String() string {
	const shown = 4
	switch {
	case v.Const == nil:
		return fmt.Sprintf("%%%d%v", v.ID, v.Shape)
	case v.Shape.Len() > shown || !v.DType.IsFloat() && !v.DType.IsInteger() && v.DType != dense.Bool:
		return fmt.Sprintf("const%v", v.Shape)
	}
	var numbers []string
	v.Const.Inspect(func(t *dense.Tensor) {
		for i := range t.Len() {
			numbers = append(numbers, fmt.Sprintf("%.6g", t.Float(i)))
		}
	})
	return "{" + strings.Join(numbers, ",") + "}"
}

// String gives a node on one line, without a loop's body.
func (n *Node) String() string {
	text := fmt.Sprintf("%v = %s%v", n.Out, n.Op, n.In)
	if n.Guard != nil {
		text += fmt.Sprintf(" if %v", n.Guard)
	}
	return text
}
