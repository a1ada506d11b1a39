package partition_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/partition"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// function returns a builder whose first function has the given body.
func function(in []dense.DType, body func(f *builder, args []ref) []ref) *builder {
	b := graphtest.New()
	b.Function(in, body)
	return b
}

// opsOn returns the ops of a device's piece.
func opsOn(pieces *partition.Pieces, device string) (names []string) {
	for _, piece := range pieces.Pieces {
		for _, def := range piece.Function.GetNodeDef() {
			if piece.Device == device {
				names = append(names, def.GetOp())
			}
		}
	}
	return names
}

func TestRequestsAreFilledInFromTheDefault(t *testing.T) {
	for _, c := range []struct {
		home, request, want string
		soft                bool
	}{
		{"", "", w0, false}, {w1, "", w1, false}, {w0, "/cpu:1", w0b, false}, {w0b, "/job:worker", w0b, false},
		{w0b, "/task:1", w1, false}, {w1, "/job:ps", ps, false}, {w1, "GPU:0", w1, true},
		{w0, "/job:ps/device:CPU:3", ps, true}, {w1, "GPU:0", "", false}, {w0, "/job:chief", "", true},
	} {
		b := function(nil, func(f *builder, _ []ref) []ref { return []ref{on(f, c.request, f.Op("Neg", 1))} })
		pieces, err := cut(b, nil, partition.Options{Devices: cluster.Devices, Default: c.home, Soft: c.soft})
		if c.want == "" {
			statustest.Want(t, err, status.InvalidArgument, "(Neg)", "there is no device", ps)
		} else if err != nil || len(pieces.Pieces) != 1 || pieces.Outputs[0].Device != c.want {
			t.Errorf("%+v: got %v, %v", c, pieces, err)
		}
	}
}

func TestNodesFollowResourcesAndPartners(t *testing.T) {
	b := function([]dense.DType{dense.Resource}, func(f *builder, args []ref) []ref {
		read := on(f, w1, f.Op("ReadVariableOp", f.Op("IdentityN", args), intRead))
		partner := f.Op("Neg", read, ops.Attrs{"_class": []string{"loc:@" + read.Node}})
		return []ref{read, partner, f.Op("Shape", read), f.Op("Neg", read)}
	})
	var got []string
	for _, out := range must(cut(b, []partition.Input{{Device: ps}}, cluster)).Outputs {
		got = append(got, out.Device)
	}
	if !slices.Equal(got, []string{ps, ps, ps, w0}) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyLoopsThatSpanDevicesAreLowered(t *testing.T) {
	for device, lowered := range map[string]bool{"/job:worker/task:0": false, w1: true} {
		b := function(nil, func(f *builder, _ []ref) []ref {
			return f.Repeat(f.Const(3), []ref{f.Const(2)}, func(f *builder, _ ref, state []ref) []ref {
				return []ref{on(f, device, f.Op("Square", state))}
			})
		})
		pieces := must(cut(b, nil, cluster))
		first, second := opsOn(pieces, w0), opsOn(pieces, w1)
		if slices.Contains(first, "While") == lowered || slices.Contains(second, "Merge") != lowered {
			t.Errorf("with the body on %s: got %v and %v", device, first, second)
		}
		if got := must(runPieces(patient(t), pieces, nil))[0].Int(0); got != 256 {
			t.Errorf("got %d", got)
		}
	}
}

func TestLoweringKeepsToTheLimits(t *testing.T) {
	b := function(nil, func(f *builder, _ []ref) []ref {
		return f.Repeat(f.Const(3), []ref{f.Const(2)}, func(f *builder, _ ref, state []ref) []ref {
			return []ref{on(f, w1, f.Op("Square", state))}
		})
	})
	tight := cluster
	tight.Limits.Nodes = 2
	_, err := cut(b, nil, tight)
	statustest.Want(t, err, status.ResourceExhausted, "Nodes")
}

func TestEachOpSeesThePartOnItsOwnDevice(t *testing.T) {
	b := function([]dense.DType{dense.Resource}, func(f *builder, args []ref) []ref {
		each := on(f, "/device:COMPOSITE:0", f.Op("AssignAddVariableOp", args, 100))
		state := []ref{f.Op("Identity", args, graphtest.After{each}), f.Const(0)}
		return f.Repeat(f.Const(2), state, func(f *builder, _ ref, state []ref) []ref {
			first := on(f, w1, f.Op("ReadVariableOp", state[0], intRead))
			second := on(f, ps, f.Op("ReadVariableOp", state[0], intRead))
			return []ref{state[0], f.Op("AddV2", state[1], f.Op("Mul", first, second))}
		})[1:]
	})
	parts := tensors{newVariable(dense.Scalar[int32](1)), newVariable(dense.Scalar[int32](2))}
	pieces := must(cut(b, []partition.Input{{Parts: []string{w1, ps}}}, cluster))
	got := must(runPieces(patient(t), pieces, func(a partition.Argument) *dense.Tensor { return parts[a.Part] }))
	if got[0].Int(0) != 2*101*102 {
		t.Errorf("got %d", got[0].Int(0))
	}
	_, err := cut(b, []partition.Input{{Parts: []string{w1, w0}}}, cluster)
	statustest.Want(t, err, status.InvalidArgument, "has parts only on")
}

func TestWhatCannotBeCutIsRefused(t *testing.T) {
	b := function([]dense.DType{dense.Resource, dense.Resource}, func(f *builder, args []ref) []ref {
		f.Op("ResourceApplyAdagrad", args, 1.0, 1.0)
		return args[:1]
	})
	for text, inputs := range map[string][]partition.Input{
		"resources must be on one device": {{Device: ps}, {Device: w1}},
		"want 2 inputs":                   {{}},
		"input 1: there is no device":     {{}, {Device: "/job:other"}},
		"is not a device name":            {{}, {Parts: []string{"nonsense"}}},
		"packed handle":                   {{Parts: []string{w0}}, {}},
	} {
		_, err := cut(b, inputs, cluster)
		statustest.Want(t, err, status.InvalidArgument, text)
	}
}

func TestAVariableOfTensorFlow1StaysOnItsDevice(t *testing.T) {
	b := graphtest.New()
	v := on(b, "/job:ps", b.Op("VariableV2", intRead, ops.Attrs{"shape": dense.Shape{}}))
	assigned := on(b, w1, b.Op("Assign", v, b.Input("x", dense.Int32)))
	negated := on(b, w1, b.Op("Neg", v, graphtest.After{b.Op("Identity", assigned)}))
	request := partition.Request{Feeds: []string{"x"}, Fetches: []string{negated.Name, assigned.Name}}
	graphs := must(partition.Graph(b.Graph, nil, request, cluster))
	for _, task := range graphs {
		for _, def := range task.Graph.GetNode() {
			if !strings.HasPrefix(def.GetDevice(), task.Task) || def.GetOp() == "Assign" && def.GetDevice() != ps {
				t.Errorf("%s has %v", task.Task, def)
			}
		}
	}
	got := must(runTasks(patient(t), graphs, tensors{dense.Scalar[int32](4)}, 2))
	if got[0].Int(0) != -4 || got[1].Int(0) != 4 {
		t.Errorf("got %d and %d", got[0].Int(0), got[1].Int(0))
	}
}
