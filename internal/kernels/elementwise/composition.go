package elementwise

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// composition builds the chain of functions that TensorFlow's graph optimiser makes of consecutive unary ops.
func composition(n *ops.Node) ops.Kernel {
	var chain []loop
	for _, name := range n.Strings("op_names") {
		chain = append(chain, namedLoop(n, name))
	}
	if len(chain) == 0 {
		n.Invalidf("op_names must name at least one op")
	}
	return mapping(costScalar*len(chain), func(length int, out, x, _, _ window) {
		for at := 0; at < length; at += tile {
			from, to := window{x.t, x.at + at}, window{out.t, out.at + at}
			for _, l := range chain {
				l(min(tile, length-at), to, from, window{}, window{})
				from = to
			}
		}
	})
}

// namedLoop returns the loop of a unary op without attributes, on the floats of n's operand.
func namedLoop(n *ops.Node, name string) loop {
	if f, ok := vectorFunctions()[name]; ok && n.In[0] == dense.Float32 {
		return func(n int, out, x, _, _ window) { f(elements[float32](out, n), elements[float32](x, n)) }
	}
	cheap := map[string]opcode{"Abs": opAbs, "Neg": opNeg, "Square": opSquare, "Relu": opRelu, "Relu6": opRelu6}
	if op, ok := cheap[name]; ok {
		return loop1(op, simpleReal[float64])
	}
	f, ok := scalarFunctions()[name]
	if !ok {
		n.Invalidf("op_names must name unary ops, and has %q", name)
	}
	return eachReal(n, f.real)
}
