package epilogue

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
	"github.com/tenon-ml/tenon/status"
)

// FromAttrs reads the attribute fused_ops, which Grappler gives to ops such as _FusedMatMul.
func FromAttrs(n *ops.Node) Spec {
	names := n.Strings("fused_ops")
	rest := names
	take := func(name string) bool {
		found := len(rest) > 0 && rest[0] == name
		if found {
			rest = rest[1:]
		}
		return found
	}
	e, args := Spec{Own: 2}, 0
	switch {
	case take("BiasAdd"):
		e.Shift, e.Residual, args = true, take("Add"), 1
		if e.Residual {
			args++
		}
	case take("FusedBatchNorm"):
		e.Scale, e.Shift, e.batchNorm, e.epsilon, args = true, true, true, n.Float("epsilon"), 4
	}
	if len(rest) == 1 && e.activate(rest[0], n.Float("leakyrelu_alpha")) {
		rest = nil
	}
	if i := slices.IndexFunc(n.In, func(dtype dense.DType) bool { return dtype != dense.Float32 }); i >= 0 {
		n.Unsupported(n.In[i])
	}
	switch {
	case len(names) == 0:
		n.Invalidf("fused_ops is empty")
	case args == 0 || len(rest) > 0:
		n.Fail(status.Errorf(status.Unimplemented, "the fusion %q is not supported", names))
	case len(n.In) != e.Own+args:
		n.Invalidf("the fusion %q takes %d extra inputs, and got %d", names, args, len(n.In)-e.Own)
	}
	return e
}

// activate sets the activation with a name, and reports whether there is one.
func (e *Spec) activate(name string, alpha float32) bool {
	switch name {
	case "Relu":
		e.Clamp, e.High = true, float32(math.Inf(1))
	case "Relu6":
		e.Clamp, e.High = true, 6
	case "LeakyRelu":
		e.Activation = func(dst, src []float32) { vec.LeakyRelu(dst, src, alpha) }
	case "Elu":
		e.Activation = vec.Elu
	case "Tanh":
		e.Activation = vec.Tanh
	case "Sigmoid":
		e.Activation = vec.Sigmoid
	case "GeluExact":
		e.Activation = vec.Gelu
	case "GeluApproximate":
		e.Activation = vec.GeluTanh
	}
	return e.Clamp || e.Activation != nil
}
