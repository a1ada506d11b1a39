package ir

import (
	"math"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// rewritten lists the ops that TensorFlow puts in a graph when it runs with oneDNN. A task that leads a call does that
// before it sends out the pieces. They are spelled out again, and the compiler fuses them in its own way.
const rewritten = " _FusedConv3D _MklBatchMatMul _MklBatchMatMulV2 _MklConjugateTranspose _MklEinsum " +
	"_MklFusedBatchMatMulV2 _MklFusedInstanceNorm _MklFusedMish _MklLayerNorm _MklMatMul _MklNativeAvgPool " +
	"_MklNativeAvgPool3D _MklNativeAvgPool3DGrad _MklNativeAvgPoolGrad _MklNativeConv2D " +
	"_MklNativeConv2DBackpropFilter _MklNativeConv2DBackpropFilterWithBias _MklNativeConv2DBackpropInput " +
	"_MklNativeConv2DWithBias _MklNativeConv3D _MklNativeConv3DBackpropFilterV2 _MklNativeConv3DBackpropInputV2 " +
	"_MklNativeDepthwiseConv2dNative _MklNativeDepthwiseConv2dNativeBackpropFilter " +
	"_MklNativeDepthwiseConv2dNativeBackpropInput _MklNativeFusedBatchNorm _MklNativeFusedBatchNormEx " +
	"_MklNativeFusedBatchNormGrad _MklNativeFusedBatchNormGradV2 _MklNativeFusedBatchNormGradV3 " +
	"_MklNativeFusedBatchNormV2 _MklNativeFusedBatchNormV3 _MklNativeFusedConv2D _MklNativeFusedConv3D " +
	"_MklNativeFusedDepthwiseConv2dNative _MklNativeFusedMatMul _MklNativeMaxPool _MklNativeMaxPool3D " +
	"_MklNativeMaxPool3DGrad _MklNativeMaxPoolGrad _MklNativePadWithConv2D _MklNativePadWithFusedConv2D " +
	"_MklSoftmax _MklSwish _MklTranspose "

// isRewritten reports whether an op is to be spelled out. Grappler's own fusions have kernels, but not for float64.
func isRewritten(op *ops.Node) bool {
	name := op.Op()
	return strings.HasPrefix(name, "_") && (strings.Contains(rewritten, " "+name+" ") ||
		(name == "_FusedConv2D" || name == "_FusedDepthwiseConv2dNative") && op.Out[0] == dense.Float64)
}

// unfusion spells out one rewritten op.
type unfusion struct {
	expansion
	of *ops.Node
}

func (s *scope) importRewritten(op *ops.Node, in []*Value, when *guard) ([]endpoint, error) {
	x := &unfusion{expansion{importer: s.importer, name: op.Name, when: when}, op}
	results := x.spell(strings.TrimPrefix(strings.TrimPrefix(op.Op(), "_Mkl"), "Native"), in)
	out := make([]endpoint, len(results))
	for i, v := range results {
		out[i] = endpoint{value: v, guard: when}
	}
	return out, x.err
}

func (x *unfusion) spell(name string, in []*Value) []*Value {
	switch name = strings.TrimPrefix(name, "_"); name {
	case "FusedConv3D":
		if sizes := x.of.Ints("padding_list"); len(sizes) > 0 {
			in[0] = x.pad(in[0], x.reshape(indices(sizes...), -1, 2))
		}
		fallthrough
	case "FusedConv2D", "FusedDepthwiseConv2dNative", "FusedMatMul", "FusedBatchMatMulV2":
		return []*Value{x.epilogue(x.plain(strings.TrimPrefix(name, "Fused"), in[:2:2]...)[0], in[2:])}
	case "PadWithConv2D", "PadWithFusedConv2D":
		last := len(in) - 1
		in[0] = x.pad(in[0], in[last])
		return x.spell(strings.TrimPrefix(name, "PadWith"), in[:last:last])
	case "Conv2DWithBias":
		return x.plain("BiasAdd", x.plain("Conv2D", in[:2:2]...)[0], in[2])
	case "Conv2DBackpropFilterWithBias":
		return []*Value{x.plain("Conv2DBackpropFilter", in...)[0], x.plain("BiasAddGrad", in[2])[0]}
	case "MaxPool", "MaxPool3D": // Only the gradient reads the workspace, and can do without.
		return []*Value{x.plain(name, in...)[0], Literal(dense.Vector[uint8]())}
	case "MaxPoolGrad", "MaxPool3DGrad":
		return x.plain(name, in[:3:3]...)
	case "FusedBatchNormEx":
		return x.plain("_"+name, in...)
	case "Swish", "FusedMish":
		return []*Value{x.activate("_Mkl"+name, in[0])}
	case "LayerNorm":
		return []*Value{x.normalize(in[0], in[1], in[2], []int{-1})}
	case "FusedInstanceNorm":
		axes, shape := x.of.Ints("reduction_axes"), []int{-1}
		for i := 0; i < len(axes) && axes[0] != 1; i++ { // The channels come before the axes.
			shape = append(shape, 1)
		}
		normal := x.normalize(in[0], x.reshape(in[1], shape...), x.reshape(in[2], shape...), axes)
		return []*Value{x.epilogue(normal, nil)}
	}
	return x.plain(name, in...)
}

// plain adds an op with the attributes of the rewritten one. After an error it returns its first input.
func (x *unfusion) plain(op string, in ...*Value) []*Value {
	attrs := ops.Attrs{}
	for _, attr := range x.of.Def.GetAttr() {
		attrs[attr.GetName()] = x.of.Attr(attr.GetName())
	}
	node, err := ops.NewNode(x.name, op, attrs.Encode())
	if x.err == nil {
		x.err = err
	}
	if x.err != nil {
		return in[:1]
	}
	return x.build(node, x.when, in...).Out
}

func (x *unfusion) math(op string, in ...*Value) *Value {
	return x.op(op, ops.Attrs{"T": in[0].DType}, in...)
}

func (x *unfusion) number(value float32) *Value {
	return x.op("Cast", ops.Attrs{"SrcT": dense.Float32, "DstT": x.of.Out[0]}, Literal(dense.Scalar(value)))
}

func indices(values ...int) *Value {
	t := dense.Vector(make([]int32, len(values))...)
	for i, value := range values {
		t.SetInt(i, value)
	}
	return Literal(t)
}

func (x *unfusion) reshape(v *Value, shape ...int) *Value {
	return x.math("Reshape", v, indices(shape...))
}

func (x *unfusion) pad(v, sizes *Value) *Value {
	return x.op("Pad", ops.Attrs{"T": v.DType, "Tpaddings": sizes.DType}, v, sizes)
}

// epilogue applies the steps that the attribute fused_ops names, which take their operands from args in turn.
func (x *unfusion) epilogue(v *Value, args []*Value) *Value {
	steps := x.of.Strings("fused_ops")
	for _, step := range steps {
		count := map[string]int{"BiasAdd": 1, "Add": 1, "Mul": 1, "FusedBatchNorm": 4}[step]
		if count > len(args) {
			x.err = ops.Invalidf("the fusion %q has too few extra inputs", steps)
			return v
		}
		switch step {
		case "BiasAdd":
			layout := "NHWC"
			if x.of.Has("data_format") && strings.HasPrefix(x.of.String("data_format"), "NC") {
				layout = "NCHW"
			}
			v = x.op(step, ops.Attrs{"T": v.DType, "data_format": layout}, v, x.reshape(args[0], -1))
		case "Add", "Mul":
			v = x.math(step, v, args[0])
		case "FusedBatchNorm":
			v = x.standardize(v, args[2], args[3], args[0], args[1])
		default:
			v = x.activate(step, v)
		}
		args = args[count:]
	}
	if len(args) > 0 && x.err == nil {
		x.err = ops.Invalidf("the fusion %q has %d inputs too many", steps, len(args))
	}
	return v
}

func (x *unfusion) activate(name string, v *Value) *Value {
	times := func(factor float32, v *Value) *Value { return x.math("Mul", x.number(factor), v) }
	plus := func(term float32, v *Value) *Value { return x.math("AddV2", x.number(term), v) }
	switch name {
	case "Identity":
		return v
	case "Relu", "Relu6", "Elu", "Tanh", "Sigmoid", "Softplus":
		return x.math(name, v)
	case "LeakyRelu":
		return x.op(name, ops.Attrs{"T": v.DType, "alpha": x.of.Float("leakyrelu_alpha")}, v)
	case "_MklSwish":
		return x.math("Mul", v, x.math("Sigmoid", v))
	case "Mish", "_MklFusedMish":
		return x.math("Mul", v, x.math("Tanh", x.math("Softplus", v)))
	case "_FusedHardSwish":
		return x.math("Mul", v, times(1.0/6, x.math("Relu6", plus(3, v))))
	case "GeluExact":
		return x.math("Mul", times(0.5, v), plus(1, x.math("Erf", times(1/math.Sqrt2, v))))
	case "GeluApproximate":
		inner := x.math("AddV2", v, times(0.044715, x.math("Mul", v, x.math("Square", v))))
		return x.math("Mul", times(0.5, v), plus(1, x.math("Tanh", times(math.Sqrt2/math.SqrtPi, inner))))
	}
	x.err = status.Errorf(status.Unimplemented, "the fusion of %q is not supported", name)
	return v
}

func (x *unfusion) normalize(v, scale, offset *Value, axes []int) *Value {
	attrs := ops.Attrs{"T": v.DType, "keep_dims": true}
	mean := x.op("Mean", attrs, v, indices(axes...))
	variance := x.op("Mean", attrs, x.math("SquaredDifference", v, mean), indices(axes...))
	return x.standardize(v, mean, variance, scale, offset)
}

func (x *unfusion) standardize(v, mean, variance, scale, offset *Value) *Value {
	factor := x.math("Mul", x.math("Rsqrt", x.math("AddV2", variance, x.number(x.of.Float("epsilon")))), scale)
	return x.math("AddV2", x.math("Mul", x.math("Sub", v, mean), factor), offset)
}
