package plan

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
)

// A program works on square matrices of this side, and its loops make this many passes.
const side, passes = 2, 3

// machine carries out a random program: by building its graph, or by plain arithmetic.
type machine[V any] interface {
	apply(op string, a, b V) V
	store(v V)
	branch(taken bool, args []V, yes, no func(machine[V], []V) V) V
	// scan gives step the state and one of the rows, and returns the last state and what each step gave besides.
	scan(counted bool, state, rows []V, step func(machine[V], []V) []V) []V
}

var programOps = []string{"AddV2", "Mul", "MatMul", "MatMul", "Tanh", "Transpose", "view", "halves", "opaque", "load"}

// program returns as many values as it is given. The seed alone decides what it does.
func program[V any](m machine[V], values []V, seed uint64, depth int) []V {
	rng, count := rand.New(rand.NewPCG(seed, 9)), len(values)
	values = slices.Clone(values)
	pick := func() V { return values[max(rng.IntN(len(values)), rng.IntN(len(values)))] }
	inner := func() func(machine[V], []V) []V {
		seed := rng.Uint64()
		return func(m machine[V], args []V) []V { return program(m, args, seed, depth-1) }
	}
	for range 1 + rng.IntN(5) {
		switch kind := rng.IntN(10); {
		case kind < 2 && depth > 0:
			values = append(values, m.scan(rng.IntN(3) > 0, []V{pick(), pick()}, []V{pick(), pick(), pick()}, inner())...)
		case kind == 2 && depth > 0:
			yes, no := inner(), inner()
			values = append(values, m.branch(rng.IntN(2) == 0, []V{pick(), pick()},
				func(m machine[V], args []V) V { return yes(m, args)[0] },
				func(m machine[V], args []V) V { return no(m, args)[0] }))
		case kind == 3:
			m.store(pick())
		default:
			op := programOps[rng.IntN(len(programOps))]
			v := m.apply(op, values[rng.IntN(len(values))], pick())
			if op == "Mul" || op == "MatMul" || op == "AddV2" {
				v = m.apply("Tanh", v, v)
			}
			values = append(values, v)
		}
	}
	results := make([]V, count)
	for i := range results {
		results[i] = pick()
	}
	return results
}

type square [side * side]float32

type arithmetic struct{ stored square }

func (m *arithmetic) apply(op string, a, b square) (c square) {
	for i := range c {
		row, column := i/side, i%side
		c[i] = map[string]float32{
			"AddV2": a[i] + b[i], "Mul": a[i] * b[i], "MatMul": a[row*side]*b[column] + a[row*side+1]*b[side+column],
			"Tanh": float32(math.Tanh(float64(a[i]))), "Transpose": a[column*side+row],
			"view": a[i], "halves": b[i], "opaque": a[i], "load": m.stored[i],
		}[op]
	}
	return c
}

func (m *arithmetic) store(v square) { m.stored = v }

func (m *arithmetic) branch(taken bool, args []square, yes, no func(machine[square], []square) square) square {
	if taken {
		return yes(m, args)
	}
	return no(m, args)
}

func (m *arithmetic) scan(_ bool, state, rows []square, step func(machine[square], []square) []square) []square {
	var gathered []square
	for _, row := range rows {
		next := step(m, []square{row, state[0], state[1]})
		gathered, state = append(gathered, next[0]), next[1:]
	}
	return slices.Concat(gathered, state)
}

type graphMachine struct{ *builder }

var squareShape = []int{side, side}

func (m graphMachine) variable() ref {
	return m.Op("VarHandleOp", ops.Attrs{"dtype": dense.Float32, "shape": dense.Shape(squareShape), "shared_name": "v"})
}

// hidden returns a number that the compiler can't know.
func (m graphMachine) hidden(number int) ref {
	return m.Op("RandomUniformInt", []int{}, number, number+1, ops.Attrs{"Tout": dense.Int32})
}

func (m graphMachine) apply(op string, a, b ref) ref {
	switch op {
	case "Tanh":
		return m.Op(op, a)
	case "Transpose":
		return m.Op(op, a, []int{1, 0})
	case "view":
		return m.Op("Reshape", m.Op("Reshape", a, []int{-1}), squareShape)
	case "halves":
		return m.Ops("Split", 0, m.Op("ConcatV2", a, b, 0, ops.Attrs{"N": 2}), ops.Attrs{"num_split": 2})[1]
	case "opaque":
		return m.Op("Reshape", a, m.Op("Fill", []int{2}, m.hidden(side)))
	case "load":
		return m.Op("ReadVariableOp", m.variable(), ops.Attrs{"dtype": dense.Float32})
	}
	return m.Op(op, a, b)
}

func (m graphMachine) store(v ref) { m.Op("AssignVariableOp", m.variable(), v) }

func (m graphMachine) branch(taken bool, args []ref, yes, no func(machine[ref], []ref) ref) ref {
	return m.If(m.Op("Equal", m.hidden(1), map[bool]int{true: 1}[taken]), args,
		func(f *builder, args []ref) ref { return yes(graphMachine{f}, args) },
		func(f *builder, args []ref) ref { return no(graphMachine{f}, args) })
}

func (m graphMachine) scan(counted bool, state, rows []ref, step func(machine[ref], []ref) []ref) []ref {
	times := m.Const(passes)
	if !counted {
		times = m.hidden(passes)
	}
	start := []ref{
		m.Op("TensorListFromTensor", m.Op("Pack", rows, ops.Attrs{"N": passes}), squareShape),
		m.Op("TensorListReserve", squareShape, passes, floatItems), state[0], state[1],
	}
	end := m.Repeat(times, start, func(f *builder, i ref, s []ref) []ref {
		next := step(graphMachine{f}, []ref{f.Op("TensorListGetItem", s[0], i, squareShape, floatItems), s[2], s[3]})
		return []ref{s[0], f.Op("TensorListSetItem", s[1], i, next[0]), next[1], next[2]}
	})
	return append(m.Ops("Unpack", m.Op("TensorListStack", end[1], squareShape, floatItems), ops.Attrs{"num": passes}), end[2:]...)
}

func TestRandomProgramsWithNestedControlFlowMatchPlainArithmetic(t *testing.T) {
	for seed := range uint64(200) {
		b, rng := newBench(t), rand.New(rand.NewPCG(seed, 8))
		feeds := []ref{b.Input("x", dense.Float32), b.Input("y", dense.Float32), b.Input("z", dense.Float32)}
		dtypes := graphtest.DTypes(feeds...)
		whole := b.Function(dtypes, func(f *builder, args []ref) []ref {
			graphMachine{f}.store(args[0])
			return program(graphMachine{f}, args, seed, 3)
		})
		f := b.compile(feeds, b.Ops("StatefulPartitionedCall", feeds, ops.Attrs{"f": whole, "Tout": dtypes})...)
		for range 2 {
			var inputs []*dense.Tensor
			var squares []square
			for range feeds {
				x := normal(rng, side, side)
				inputs, squares = append(inputs, x), append(squares, square(dense.Data[float32](x)))
			}
			got, err := b.try(f, inputs...)
			for i, want := range program(&arithmetic{squares[0]}, squares, seed, 3) {
				if err == nil {
					err = opstest.Compare(got[i], dense.Of(want[:], side, side), 1e-2)
				}
			}
			if err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	}
}
