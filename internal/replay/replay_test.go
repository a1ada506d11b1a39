package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/replay"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

type (
	builder = graphtest.Builder
	ref     = graphtest.Ref
	handles = []*eager.Handle
)

var float = ops.Attrs{"dtype": dense.Float32}

func configOf(b *builder) replay.Config {
	library := ir.LibraryOf(b.Graph.GetLibrary().GetFunction())
	return replay.Config{Library: library, Env: ops.Env{Resources: new(resource.Manager)}}
}

// slope returns what a program gives for 3, and its gradient there.
func slope(t *testing.T, p *replay.Program, traced bool) (string, error) {
	body := func(s *eager.Scope, in handles) handles {
		s, tape := grad.Record(s)
		tape.Watch(in[0])
		out, err := p.Run((*engine.Scope)(s), engine.Convert[engine.Handle](in))
		if err != nil {
			return handles{eager.Poison(err)}
		}
		gradients, err := tape.Gradient((*eager.Handle)(out[0]), in[0])
		if err != nil {
			return handles{eager.Poison(err)}
		}
		return handles{(*eager.Handle)(out[0]), gradients[0]}
	}
	s := eager.NewScope(t.Context())
	results, err := handles{s.Handle(3.0)}, error(nil)
	if traced {
		results, err = eager.Trace(body).Call(s, results[0])
	} else {
		results = body(s, results)
	}
	var numbers []float32
	for i := 0; i < len(results) && err == nil; i++ {
		numbers = append(numbers, 0)
		numbers[i], err = eager.Item[float32](results[i])
	}
	if s.Err() != nil {
		t.Errorf("the caller's scope has the error %v", s.Err())
	}
	return fmt.Sprint(numbers), err
}

func square(f *builder, args []ref) ref { return f.Op("Square", args[0]) }
func negate(f *builder, args []ref) ref { return f.Op("Neg", args[0]) }

func variable(b *builder, op string) ref { return b.Op(op, float, ops.Attrs{"shape": dense.Shape{}}) }

func TestGraphs(t *testing.T) {
	for name, c := range map[string]struct {
		build func(b *builder, x ref) ref
		want  string
	}{
		"a custom gradient is passed through": {func(b *builder, x ref) ref {
			return b.Op("IdentityN", b.Op("Square", x), x, ops.Attrs{"_gradient_op_type": "CustomGradient-7"})
		}, "[9 6]"},
		"a gradient is stopped": {func(b *builder, x ref) ref { return b.Op("Mul", x, b.Op("StopGradient", x)) }, "[9 3]"},
		"a number is true":      {func(b *builder, x ref) ref { return b.If(x, []ref{x}, square, negate) }, "[9 6]"},
		"an empty tensor is false": {func(b *builder, x ref) ref {
			return b.If(b.Const([]int{}), []ref{x}, square, negate)
		}, "[-3 -1]"},
		"a loop closes over what it keeps": {func(b *builder, x ref) ref {
			return b.Repeat(b.Const(2), []ref{x, x}, func(f *builder, _ ref, state []ref) []ref {
				return []ref{f.Op("Mul", state), f.Op("Identity", state[1])}
			})[0]
		}, "[27 27]"},
		"a loop swaps its variables": {func(b *builder, x ref) ref {
			swap := func(_ *builder, _ ref, state []ref) []ref { return []ref{state[1], state[0]} }
			return b.Repeat(b.Const(3), []ref{x, b.Op("Square", x)}, swap)[0]
		}, "[9 6]"},
		"a call runs its stateful nodes": {func(b *builder, x ref) ref {
			v := variable(b, "VarHandleOp")
			f := b.Function(graphtest.DTypes(v), func(f *builder, args []ref) []ref {
				f.Op("AssignVariableOp", args[0], 5.0)
				return nil
			})
			call := b.Op("StatefulPartitionedCall", v, ops.Attrs{"f": f, "Tout": []dense.DType{}})
			return b.Op("Mul", x, b.Op("ReadVariableOp", v, float, graphtest.After{call}))
		}, "[15 5]"},
		"a reference is read": {func(b *builder, x ref) ref {
			v := variable(b, "VariableV2")
			return b.Op("Mul", x, b.Op("Identity", v, graphtest.After{b.Op("Assign", v, 2.0)}))
		}, "[6 2]"},
		"what nothing needs does not run": {func(b *builder, x ref) ref {
			unset := b.Op("ReadVariableOp", variable(b, "VarHandleOp"), float)
			start := []ref{x, unset, b.Input("unfed", dense.Float32)}
			return b.Repeat(b.Const(1), start, func(f *builder, _ ref, state []ref) []ref {
				return []ref{square(f, state), negate(f, state[1:]), state[2]}
			})[0]
		}, "[9 6]"},
		"an assertion fails": {func(b *builder, x ref) ref {
			return b.Op("Neg", x, graphtest.After{b.Op("Assert", b.Op("Less", x, 0.0), x)})
		}, "INVALID_ARGUMENT: (Assert)"},
		"a placeholder is not fed": {func(b *builder, x ref) ref {
			return b.Op("Mul", x, b.Input("unfed", dense.Float32))
		}, `INVALID_ARGUMENT: "unfed"`},
		"a tensor is withheld": {func(b *builder, x ref) ref {
			return b.Op("Mul", x, b.Input("asset", dense.Float32))
		}, "ABORTED: withheld"},
		"a switch is refused": {func(b *builder, x ref) ref {
			return b.Op("Switch", x, b.Op("Less", x, 0.0))
		}, "UNIMPLEMENTED: TensorFlow 1"},
		"a node needs itself": {func(b *builder, _ ref) ref {
			return b.Op("Neg", ref{Name: "own", DType: dense.Float32}, graphtest.Named("own"))
		}, "INVALID_ARGUMENT: depends on itself"},
		"a function calls itself": {func(b *builder, x ref) ref {
			call := func(f *builder, args []ref) []ref {
				return f.Ops("PartitionedCall", args,
					ops.Attrs{"f": &pb.NameAttrList{Name: "function_0"}, "Tout": graphtest.DTypes(x)})
			}
			b.Function(graphtest.DTypes(x), call)
			return call(b, []ref{x})[0]
		}, "UNIMPLEMENTED: recursive"},
	} {
		for _, traced := range []bool{false, true} {
			b := graphtest.New()
			y := c.build(b, b.Input("x", dense.Float32))
			p, err := replay.OfGraph(t.Context(), configOf(b), b.Graph,
				[]replay.Feed{{Name: "x", DType: dense.Float32}},
				[]string{y.Name}, map[string]error{"asset:0": status.Errorf(status.Aborted, "withheld")})
			var got string
			if err == nil {
				got, err = slope(t, p, traced)
			}
			code, text, _ := strings.Cut(c.want, ": ")
			if err == nil && got != c.want ||
				err != nil && (status.CodeOf(err).String() != code || !strings.Contains(err.Error(), text)) {
				t.Errorf("%s (traced: %v): got %s, %v; want %s", name, traced, got, err, c.want)
			}
		}
	}
}

func TestAFunctionThatIsGenericOverAType(t *testing.T) {
	b := graphtest.New()
	f := b.Function([]dense.DType{dense.Int32}, func(f *builder, args []ref) []ref { return []ref{square(f, args)} })
	def := b.Graph.GetLibrary().GetFunction()[0]
	def.Signature.Attr = []*pb.OpDef_AttrDef{{Name: "U", Type: "type"}}
	def.Signature.InputArg[0].TypeAttr, def.Signature.OutputArg[0].TypeAttr = "U", "U"
	def.NodeDef[0].Attr["T"] = &pb.AttrValue{Value: &pb.AttrValue_Placeholder{Placeholder: "U"}}
	f.Attr = ops.Attrs{"U": dense.Float32}.Encode()
	p, err := replay.OfFunction(t.Context(), configOf(b), f)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := slope(t, p, false); got != "[9 6]" {
		t.Errorf("got %s, %v", got, err)
	}
}
