// Package eightbit holds the arithmetic of graphs that TensorFlow 1's quantize_nodes transform has rewritten. Each
// tensor is quint8, or qint32 after a sum, and comes with two scalars that give the range of its levels.
//
// The work itself is left to the plain ops' kernels, on the levels.
package eightbit

import (
	"maps"
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops. The registry must also get the plain ops that they correspond to.
func Register(r *ops.Registry) {
	f := family{r}
	r.Add("QuantizedConv2D", f.product("Conv2D"))
	r.Add("QuantizedMatMul", f.product("MatMul"))
	r.Add("QuantizedMul", f.product("Mul"))
	r.Add("QuantizedAdd", f.sum("AddV2", addends))
	r.Add("QuantizedBiasAdd", f.sum("BiasAdd", biasAddends))
	r.Add("QuantizedMaxPool", f.pool("MaxPool"))
	r.Add("QuantizedAvgPool", f.pool("AvgPool"))
	r.Add("QuantizedReshape", f.reshape)
	r.Add("QuantizedConcat", f.concat)
	r.Add("QuantizedRelu QuantizedRelu6", rectify)
	r.Add("Requantize RequantizationRange QuantizeDownAndShrinkRange", requantize)
}

type family struct{ registry *ops.Registry }

// plain returns the kernel of another op, with n's attributes and the dtype T.
func (f family) plain(n *ops.Node, op string, dtype dense.DType) *ops.Kernel {
	attrs := maps.Clone(n.Attrs())
	attrs["T"] = ops.Attr(dtype)
	node, err := ops.NewNode(n.Name, op, attrs)
	var k *ops.Kernel
	if err == nil {
		node.Off = []string{"winograd", "pairing"} // They would round sums of integers.
		k, err = f.registry.Build(node)
	}
	n.Fail(err)
	return k
}

// need records a fault unless the dtypes are the wanted one.
func need(n *ops.Node, want dense.DType, dtypes ...dense.DType) {
	for _, dtype := range dtypes {
		if dtype != want {
			n.Unsupported(dtype)
		}
	}
}

// ranged is the shape rule of an op whose inputs from one on, and last two outputs, are bounds.
func ranged(from int) func(s *ops.Shapes) error {
	return func(s *ops.Shapes) error {
		s.SetDims(s.NumOut() - 2)
		s.SetDims(s.NumOut() - 1)
		for i := from; i < s.NumIn(); i++ {
			if !dense.SizesAgree(s.In(i).Len(), 1) {
				return ops.Invalidf("%s must hold one number, and has the shape %v", s.Name(i), s.In(i))
			}
		}
		return nil
	}
}

// finish runs a plain kernel, and makes its result the levels of output 0.
func finish(c *ops.Call, k *ops.Kernel, dtype dense.DType, out span, operands ...*dense.Tensor) error {
	results, err := ops.Eval(k, c.Env, c.Team, operands...)
	if err != nil {
		return err
	}
	out.write(c)
	result := results[0]
	if !result.DType().IsFloat() {
		return c.Set(0, result.Bitcast(dtype, result.Shape()))
	}
	levels, err := c.Alloc(0, result.Shape()...)
	switch {
	case err != nil:
	case dtype == dense.Qint32:
		sums := dense.Data[int32](levels)
		for i, sum := range dense.Data[float32](result) {
			sums[i] = int32(sum)
		}
	default:
		const slack = 1e-9 // A mean is rounded down, but a whole one must stay.
		pooled := dense.Data[uint8](levels)
		for i, level := range dense.Data[float64](result) {
			pooled[i] = uint8(level + slack)
		}
	}
	return err
}

// product multiplies distances from the level of zero, in float32: a sum beyond 2^24 keeps only that many bits.
func (f family) product(op string) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		need(n, dense.Quint8, n.In[:2]...)
		need(n, dense.Qint32, n.Out[0])
		k := f.plain(n, op, dense.Float32)
		return ops.Kernel{Shape: ranged(2), Run: func(c *ops.Call) error {
			var factors [2]*dense.Tensor
			step := float32(1)
			for i := range factors {
				s := spanAt(c, 2+2*i)
				zero := s.level(narrow, 0)
				factors[i] = mapped[float32](c.In[i], tabulate(func(level float64) float64 { return level - zero }))
				step *= (s.high - s.low) / math.MaxUint8
			}
			return finish(c, k, dense.Qint32, symmetric(step*-math.MinInt32), factors[:]...)
		}}
	}
}

// addends gives the wide span of a sum, and what takes each operand to it.
func addends(c *ops.Call, in [2]span) (out span, tables [2]*table) {
	out = symmetric(max(in[0].magnitude(), in[1].magnitude()) * (1 << 14))
	for i, s := range in {
		exact := func(level float64) float64 { return out.level(wide, s.value(narrow, level)) }
		start, step := exact(0), exact(1)-exact(0)
		tables[i] = tabulate(func(level float64) float64 {
			if c.In[i].Len() == 1 && (i == 0 || c.In[0].Len() > 1) {
				return wide.clamp(exact(level))
			}
			return wide.clamp(start + float64(level*step))
		})
	}
	return out, tables
}

// biasAddends is like addends, by the rules of QuantizedBiasAdd.
func biasAddends(_ *ops.Call, in [2]span) (out span, tables [2]*table) {
	out = symmetric(max(in[0].magnitude(), in[1].magnitude()) * (1 << 17))
	bias, zero := in[1].convert(out, wide), out.level(wide, 0)
	return out, [2]*table{
		in[0].convert(out, wide), tabulate(func(level float64) float64 { return bias[int(level)] + zero }),
	}
}

func (f family) sum(op string, widen func(c *ops.Call, in [2]span) (span, [2]*table)) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		need(n, dense.Quint8, n.In[:2]...)
		need(n, dense.Qint32, n.Out[0])
		k := f.plain(n, op, dense.Int32)
		return ops.Kernel{Shape: ranged(2), Run: func(c *ops.Call) error {
			out, tables := widen(c, [2]span{spanAt(c, 2), spanAt(c, 4)})
			return finish(c, k, dense.Qint32, out, mapped[int32](c.In[0], tables[0]), mapped[int32](c.In[1], tables[1]))
		}}
	}
}

func unchanged() *table { return tabulate(func(level float64) float64 { return level }) }

func (f family) pool(op string) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		need(n, dense.Quint8, n.In[0])
		k := f.plain(n, op, dense.Float64)
		return ops.Kernel{Shape: ranged(1), Run: func(c *ops.Call) error {
			return finish(c, k, dense.Quint8, spanAt(c, 1), mapped[float64](c.In[0], unchanged()))
		}}
	}
}

func (f family) reshape(n *ops.Node) ops.Kernel {
	if n.In[0] != dense.Qint32 {
		need(n, dense.Quint8, n.In[0])
	}
	k := f.plain(n, "Reshape", n.In[0])
	return ops.Kernel{Shape: ranged(2), Run: func(c *ops.Call) error {
		return finish(c, k, n.In[0], spanAt(c, 2), c.In[:2]...)
	}}
}

func (f family) concat(n *ops.Node) ops.Kernel {
	need(n, dense.Quint8, n.Out[0])
	k, count := f.plain(n, "Concat", dense.Uint8), n.Int("N")
	return ops.Kernel{Shape: ranged(1 + count), Run: func(c *ops.Call) error {
		spans, out := make([]span, count), span{0, -math.MaxFloat32}
		for i := range spans {
			spans[i] = span{number(c.In[1+count+i]), number(c.In[1+2*count+i])}
			out = span{min(out.low, spans[i].low), max(out.high, spans[i].high)}
		}
		operands := slices.Clone(c.In[:1+count])
		for i, s := range spans {
			entries := unchanged()
			if s != out {
				entries = s.convert(out, narrow)
			}
			operands[1+i] = mapped[uint8](c.In[1+i], entries)
		}
		return finish(c, k, dense.Quint8, out, operands...)
	}}
}
