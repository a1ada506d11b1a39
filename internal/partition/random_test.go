package partition_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dataflow"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/partition"
	"github.com/tenon-ml/tenon/internal/pb"
)

const seeds = 25

// program writes a random body over int32 scalars and two variables, whose uses it keeps in order.
type program struct {
	*rand.Rand
	b       *builder
	values  []ref
	handles []ref
	last    graphtest.After
	depth   int
}

var intRead = ops.Attrs{"dtype": dense.Int32}

func (p *program) pick() ref { return p.values[max(p.IntN(len(p.values)), p.IntN(len(p.values)))] }

func (p *program) ordered(op string, args ...any) []ref {
	name := fmt.Sprint("ordered", p.Uint64())
	results := p.b.Ops(op, append(args, p.last, graphtest.Named(name))...)
	p.last = graphtest.After{{Node: name}}
	return results
}

// body returns a function from two values and the handles to two values, and whatever finish adds.
func (p *program) body(more []dense.DType, finish func(f *builder, args, results []ref) []ref) *pb.NameAttrList {
	in := append([]dense.DType{dense.Int32, dense.Int32, dense.Resource, dense.Resource}, more...)
	return p.b.Function(in, func(f *builder, args []ref) []ref {
		inner := &program{Rand: p.Rand, b: f, values: slices.Clone(args[:2]), handles: args[2:4], depth: p.depth + 1}
		inner.write(p.IntN(5))
		return finish(f, args, []ref{inner.pick(), inner.pick()})
	})
}

func (p *program) write(steps int) {
	plain := func() *pb.NameAttrList { return p.body(nil, func(_ *builder, _, out []ref) []ref { return out }) }
	two := ops.Attrs{"Tout": []dense.DType{dense.Int32, dense.Int32}}
	for range steps {
		b, handle, args := p.b, p.handles[p.IntN(2)], append([]ref{p.pick(), p.pick()}, p.handles...)
		var made []ref
		switch choice := p.IntN(12 - 5*(p.depth/3)); choice {
		case 0, 1, 2, 3:
			made = b.Ops([]string{"AddV2", "Sub", "Mul", "BitwiseXor"}[choice], args[:2])
		case 4:
			made = b.Ops("AddV2", args[0], p.IntN(9))
		case 5:
			made = p.ordered("ReadVariableOp", handle, intRead)
		case 6:
			tripled := b.Op("Mul", p.ordered("ReadVariableOp", handle, intRead), 3)
			p.ordered("AssignVariableOp", handle, b.Op("AddV2", tripled, args[0]))
		case 7:
			made = p.ordered("StatefulPartitionedCall", args, two, ops.Attrs{"f": plain()})
		case 8:
			made = p.ordered("If", b.Op("FloorMod", p.pick(), 2), args, two,
				ops.Attrs{"then_branch": plain(), "else_branch": plain()})
		case 9:
			made = p.ordered("Case", b.Op("FloorMod", p.pick(), 4), args, two,
				ops.Attrs{"branches": []*pb.NameAttrList{plain(), plain(), plain()}})
		case 10:
			start := append(args, b.Op("FloorMod", p.pick(), 4))
			made = p.ordered("While", start, ops.Attrs{
				"parallel_iterations": 1 + p.IntN(3),
				"cond": b.Function(graphtest.DTypes(start...), func(f *builder, args []ref) []ref {
					return f.Ops("Greater", args[4], 0)
				}),
				"body": p.body([]dense.DType{dense.Int32}, func(f *builder, args, out []ref) []ref {
					return append(out, args[2], f.Op("Identity", args[3]), f.Op("Sub", args[4], 1))
				}),
			})[:2]
		case 11: // A branch of TensorFlow 1.
			sides := b.Ops("Switch", args[0], b.Op("Less", args[1], p.pick()))
			made = b.Ops("Merge", b.Op("Neg", sides[0]), b.Op("Mul", sides[1], args[1]))
		}
		p.values = append(p.values, made...)
	}
}

// finish returns some values, and those of the variables.
func (p *program) finish() []ref {
	p.write(14)
	results := append(slices.Clone(p.values[max(len(p.values)-4, 0):]), p.values[0])
	for _, handle := range p.handles {
		results = append(results, p.ordered("ReadVariableOp", handle, intRead)...)
	}
	return results
}

// scatter gives devices to a random share of the nodes, and declares each function's effects.
func scatter(r *rand.Rand, g *pb.GraphDef) {
	nodes := slices.Clone(g.GetNode())
	for _, f := range g.GetLibrary().GetFunction() {
		nodes, f.ControlRet = append(nodes, f.GetNodeDef()...), map[string]string{}
		for _, def := range f.GetNodeDef() {
			if strings.HasPrefix(def.GetName(), "ordered") {
				f.ControlRet[def.GetName()] = def.GetName()
				f.Signature.ControlOutput = append(f.Signature.ControlOutput, def.GetName())
			}
		}
	}
	share := r.Float64()
	for _, def := range nodes {
		if r.Float64() < share {
			def.Device = cluster.Devices[r.IntN(4)].Name
		}
	}
}

func wantSame(t *testing.T, seed uint64, got, want tensors, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	for i := range want {
		if !dense.Identical(got[i], want[i]) {
			t.Fatalf("seed %d, result %d: got %d, want %d", seed, i, got[i].Int(0), want[i].Int(0))
		}
	}
}

func TestARandomFunctionInPiecesGivesWhatOnePlanDoes(t *testing.T) {
	ctx := patient(t)
	for seed := range uint64(seeds) {
		r, b := rand.New(rand.NewPCG(seed, 1)), graphtest.New()
		in := []dense.DType{dense.Int32, dense.Int32, dense.Resource, dense.Resource}
		b.Function(in, func(f *builder, args []ref) []ref {
			return (&program{Rand: r, b: f, values: slices.Clone(args[:2]), handles: args[2:]}).finish()
		})
		scatter(r, b.Graph)
		places := make([]partition.Input, 4)
		for i := range places {
			places[i].Device = cluster.Devices[r.IntN(4)].Name
		}
		pieces := must(cut(b, places, cluster))
		functions := b.Graph.GetLibrary().GetFunction()
		whole := must(dataflow.NewFunction(ctx, functions[0], nil, ir.LibraryOf(functions), newConfig()))
		inputs := func() tensors {
			return tensors{
				dense.Scalar(int32(seed)), dense.Scalar[int32](7),
				newVariable(dense.Scalar[int32](2)), newVariable(dense.Scalar[int32](5)),
			}
		}
		fresh := inputs()
		got, err := runPieces(ctx, pieces, func(a partition.Argument) *dense.Tensor { return fresh[a.Index] })
		wantSame(t, seed, got, must(whole.Run(ctx, nil, inputs())), err)
	}
}

func randomGraph(seed uint64) (*pb.GraphDef, dataflow.Request) {
	r, b := rand.New(rand.NewPCG(seed, 2)), graphtest.New()
	p := &program{Rand: r, b: b, values: []ref{b.Input("x", dense.Int32), b.Input("y", dense.Int32)}}
	for i := range 2 {
		p.handles = append(p.handles, b.Op("VarHandleOp", intRead, ops.Attrs{"shape": dense.Shape{}}))
		p.ordered("AssignVariableOp", p.handles[i], i+2)
	}
	request := dataflow.Request{Feeds: []string{"x", "y:0"}}
	for _, result := range p.finish() {
		request.Fetches = append(request.Fetches, result.Name)
	}
	scatter(r, b.Graph)
	return b.Graph, request
}

func TestARandomGraphGivesTheSameHoweverItRuns(t *testing.T) {
	ctx := patient(t)
	for seed := range uint64(seeds) {
		def, request := randomGraph(seed)
		feeds := tensors{dense.Scalar(int32(seed)), dense.Scalar[int32](7)}
		compile := func(config dataflow.Config) *dataflow.Executable {
			return must(must(dataflow.NewSource(def, nil, config)).Compile(ctx, request))
		}
		want := must(compile(newConfig()).Run(ctx, nil, feeds))

		wanted := partition.Request{Feeds: request.Feeds, Fetches: request.Fetches}
		graphs := must(partition.Graph(def, nil, wanted, cluster))
		got, err := runTasks(ctx, graphs, feeds, len(want))
		wantSame(t, seed, got, want, err)

		envs := map[string]*ops.Env{}
		onDevices := dataflow.Config{Device: func(name string) (*ops.Env, error) {
			if envs[name] == nil {
				envs[name] = new(newConfig().Env)
			}
			return envs[name], nil
		}}
		got, err = compile(onDevices).Run(ctx, nil, feeds)
		wantSame(t, seed, got, want, err)

		request.Partial = true
		partial, got := must(compile(newConfig()).Start(ctx, nil)), nil
		for i, feed := range feeds {
			must(partial.Run(ctx, map[int]*dense.Tensor{i: feed}, nil))
		}
		for i := range want {
			got = append(got, must(partial.Run(ctx, nil, []int{i}))...)
		}
		wantSame(t, seed, got, want, nil)
	}
}
