package dataflow

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestMain(m *testing.M) { os.Exit(leaktest.Run(m)) }

type (
	builder = graphtest.Builder
	ref     = graphtest.Ref
	after   = graphtest.After
	tensors = []*dense.Tensor
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// patient returns a context that turns a deadlock into a failure.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func keyOf(name string) rendezvous.Key {
	return rendezvous.Key{Sender: "a", Incarnation: 1<<64 - 1, Receiver: "b", Name: name}
}

func transfer(name string) ops.Attrs {
	return ops.Attrs{"tensor_name": name, "send_device": "a", "send_device_incarnation": -1, "recv_device": "b"}
}

func send(b *builder, name string, args ...any) ref {
	return b.Op("_Send", append(args, transfer(name))...)
}

func receive(b *builder, name string, dtype dense.DType, args ...any) ref {
	return b.Op("_Recv", append(args, transfer(name), ops.Attrs{"tensor_type": dtype})...)
}

var oneInt = ops.Attrs{"component_types": []dense.DType{dense.Int32}}

func request(fetches []ref, targets ...ref) (r Request) {
	for _, fetch := range fetches {
		r.Fetches = append(r.Fetches, fetch.Name)
	}
	for _, target := range targets {
		r.Targets = append(r.Targets, target.Node)
	}
	return r
}

func compile(b *builder, r Request) (*Executable, error) {
	config := Config{Config: plan.Config{Env: ops.Env{Resources: new(resource.Manager)}}}
	return must(NewSource(b.Graph, nil, config)).Compile(context.Background(), r)
}

func integer(i int32) *dense.Tensor { return dense.Scalar(i) }

func wantInts(t *testing.T, results tensors, want ...int) {
	t.Helper()
	var got []int
	for _, result := range results {
		got = append(got, result.Int(0))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAGraphThatNeverWaitsIsOnePlan(t *testing.T) {
	b := graphtest.New()
	sum := b.Op("AddV2", b.Input("x", dense.Int32), 1)
	for range 2 {
		r := request([]ref{sum})
		r.Feeds = []string{"x"}
		e := must(compile(b, r))
		if wantInts(t, must(e.Run(t.Context(), nil, tensors{integer(4)})), 5); e.whole == nil {
			t.Error("it uses the scheduler")
		}
		_, err := e.Run(t.Context(), nil, tensors{dense.Scalar(true)})
		statustest.Want(t, err, status.InvalidArgument, "input 0 must be int32")
		send(b, "unneeded", sum)
	}
}

func TestAReceiveMayWaitForALaterSend(t *testing.T) {
	b := graphtest.New()
	result := b.Op("Mul", receive(b, "second", dense.Int32), 10)
	second := send(b, "second", b.Op("AddV2", receive(b, "first", dense.Int32), 1))
	e := must(compile(b, request([]ref{result}, second, send(b, "first", b.Op("Neg", 5)))))
	var seen []string
	ctx := plan.Observe(patient(t), func(n *ir.Node, _ time.Time, _ time.Duration) { seen = append(seen, n.Op) })
	wantInts(t, must(e.Run(ctx, nil, nil)), -40)
	if slices.Sort(seen); !slices.Equal(seen, []string{"AddV2", "Mul", "_Recv", "_Recv", "_Send", "_Send"}) {
		t.Errorf("the observer saw %v", seen)
	}
}

func TestLoopsThatFeedEachOtherRunTogether(t *testing.T) {
	b := graphtest.New()
	queue := b.Op("FIFOQueueV2", oneInt, ops.Attrs{"capacity": 1})
	taken := b.Repeat(b.Const(30), []ref{queue, b.Const(0)}, func(f *builder, _ ref, state []ref) []ref {
		item := f.If(f.Const(1), state[:1],
			func(f *builder, args []ref) ref { return f.Op("QueueDequeueV2", args, oneInt) },
			func(f *builder, _ []ref) ref { return f.Const(0) })
		return []ref{state[0], f.Op("AddV2", state[1], item)}
	})
	given := b.Repeat(b.Const(30), []ref{queue}, func(f *builder, i ref, state []ref) []ref {
		f.Op("QueueEnqueueV2", state[0], i)
		return state
	})
	wantInts(t, must(must(compile(b, request(taken[1:], given[0]))).Run(patient(t), nil, nil)), 29*30/2)
}

func TestDeadTensorsTravel(t *testing.T) {
	b := graphtest.New()
	sides := b.Ops("Switch", 3, dense.Scalar(true))
	dead := b.Op("Neg", receive(b, "no", dense.Int32))
	merged := b.Ops("Merge", dead, receive(b, "yes", dense.Int32))
	triggered := b.Op("Identity", 8, after{b.Op("ControlTrigger", after{dead})})
	sends := []ref{send(b, "no", b.Op("Neg", sides[0])), send(b, "yes", sides[1]), send(b, "gated", 1, after{dead})}
	ctx, step := patient(t), rendezvous.New()
	wantInts(t, must(must(compile(b, request(append(merged, triggered), sends...))).Run(ctx, step, nil)), 3, 1, 8)
	if got := must(step.Recv(ctx, keyOf("gated"))); got != nil {
		t.Errorf("a send after a dead node gave %v", got)
	}
	_, err := must(compile(b, request([]ref{dead}, sends...))).Run(ctx, nil, nil)
	statustest.Want(t, err, status.InvalidArgument, dead.Node, "not taken")
}

func TestSendsInALoopHaveTensorFlowsFrames(t *testing.T) {
	b := graphtest.New()
	entered := b.Op("Enter", 0, ops.Attrs{"frame_name": "while"})
	constant := func(value int) ref {
		return b.Op("Enter", value, ops.Attrs{"frame_name": "while", "is_constant": true})
	}
	head := b.Op("Merge", entered, ref{Name: "back", DType: dense.Int32})
	sides := b.Ops("Switch", head, b.Op("LoopCond", b.Op("Less", head, constant(2))))
	b.Op("NextIteration", b.Op("AddV2", sides[1], constant(1)), graphtest.Named("back"))
	ctx, step := patient(t), rendezvous.New()
	e := must(compile(b, request([]ref{b.Op("Exit", sides[0])}, send(b, "i", sides[1]))))
	wantInts(t, must(e.Run(ctx, step, nil)), 2)
	for i := range 3 {
		key := keyOf("i")
		key.Frame = rendezvous.Frame{ID: 6315961604705615773, Iteration: int64(i)}
		if got := must(step.Recv(ctx, key)); (got == nil) != (i == 2) || got != nil && got.Int(0) != i {
			t.Errorf("pass %d sent %v", i, got)
		}
	}
	_, err := compile(b, request([]ref{head}, send(b, "other", 1)))
	statustest.Want(t, err, status.InvalidArgument, "inside the loop")
}

func TestReferencesKeepTheirMeaningAcrossSegments(t *testing.T) {
	b := graphtest.New()
	v := b.Op("VariableV2", ops.Attrs{"dtype": dense.Int32, "shape": dense.Shape{}})
	first := b.Op("Assign", v, 1)
	echo := receive(b, "before", dense.Int32)
	routed := b.Ops("RefSwitch", first, b.Op("Equal", echo, 1), ops.Attrs{"T": dense.Int32})[1]
	added := b.Op("AssignAdd", routed, b.Op("Mul", echo, 10))
	late := b.Op("Identity", first, after{added})
	e := must(compile(b, request([]ref{echo, late, receive(b, "after", dense.Int32), v},
		send(b, "before", first), send(b, "after", v, after{added}))))
	wantInts(t, must(e.Run(patient(t), nil, nil)), 1, 11, 11, 11)
}

func TestAChainOfLayersStaysInOneSegment(t *testing.T) {
	b := graphtest.New()
	x := b.Const(dense.Of([]float32{1}, 1, 1))
	for _, name := range []string{"a", "b", "c"} {
		x = b.Op("Relu", b.Op("MatMul", x, receive(b, name, dense.Float32)))
	}
	if e := must(compile(b, request([]ref{x}))); e.outside.units != 3+1+1 {
		t.Errorf("got %d units, want three receives, a segment and a fetch", e.outside.units)
	}
}

func TestAFailureEndsEveryWaiterWithTheFirstError(t *testing.T) {
	b := graphtest.New()
	waiters := []ref{b.Op("QueueDequeueV2", b.Op("FIFOQueueV2", oneInt), oneInt), receive(b, "never", dense.Int32)}
	quotient := b.Op("FloorDiv", 1, receive(b, "divisor", dense.Int32))
	e := must(compile(b, request(append(waiters, quotient), send(b, "started", 0))))
	for _, c := range []struct {
		code  status.Code
		text  string
		cause func(step *rendezvous.Local, cancel func())
	}{
		{status.InvalidArgument, quotient.Node, func(s *rendezvous.Local, _ func()) {
			_ = s.Send(keyOf("divisor"), integer(0))
		}},
		{status.InvalidArgument, "want int32", func(s *rendezvous.Local, _ func()) {
			_ = s.Send(keyOf("divisor"), dense.Scalar(true))
		}},
		{status.Unavailable, "lost", func(s *rendezvous.Local, _ func()) {
			s.Abort(status.Errorf(status.Unavailable, "lost"))
		}},
		{status.Cancelled, "", func(_ *rendezvous.Local, cancel func()) { cancel() }},
	} {
		ctx, cancel := context.WithCancel(patient(t))
		step, other := rendezvous.New(), make(chan error)
		go func() {
			must(step.Recv(ctx, keyOf("started")))
			c.cause(step, cancel)
			_, err := step.Recv(patient(t), keyOf("for another task"))
			other <- err
		}()
		_, err := e.Run(ctx, step, nil)
		statustest.Want(t, err, c.code, c.text)
		statustest.Want(t, <-other, c.code, c.text)
		cancel()
	}
}

func TestEachDeviceHasItsOwnResources(t *testing.T) {
	b := graphtest.New()
	var reads, writes []ref
	for i, name := range []string{"", "second"} {
		v := b.Op("VarHandleOp", ops.Attrs{"dtype": dense.Int32, "shape": dense.Shape{}, "shared_name": "v"})
		b.Graph.GetNode()[len(b.Graph.GetNode())-1].Device = name
		writes, reads = append(writes, b.Op("AssignVariableOp", v, i+1)), append(reads, v)
	}
	for i, v := range reads {
		reads[i] = b.Op("ReadVariableOp", v, ops.Attrs{"dtype": dense.Int32}, after(writes))
	}
	envs := map[string]*ops.Env{"": {Resources: new(resource.Manager)}, "second": {Resources: new(resource.Manager)}}
	s := must(NewSource(b.Graph, nil, Config{Device: func(name string) (*ops.Env, error) { return envs[name], nil }}))
	wantInts(t, must(must(s.Compile(t.Context(), request(reads))).Run(patient(t), nil, nil)), 1, 2)
}

func TestAPartialRun(t *testing.T) {
	b := graphtest.New()
	x, y := b.Input("x", dense.Int32), b.Input("y", dense.Int32)
	doubled := b.Op("Mul", x, 2)
	r := request([]ref{doubled, b.Op("FloorDiv", doubled, y)}, send(b, "target", y))
	r.Feeds, r.Partial = []string{"x", "y"}, true
	ctx, e, step := patient(t), must(compile(b, r)), rendezvous.New()
	type feeds = map[int]*dense.Tensor
	refuse := func(p *Partial, inputs feeds, fetch int, text string) {
		t.Helper()
		_, err := p.Run(ctx, inputs, []int{fetch})
		statustest.Want(t, err, status.InvalidArgument, text)
	}
	p := must(e.Start(ctx, step))
	refuse(p, feeds{0: integer(1)}, 1, "input 1, which has not been fed")
	wantInts(t, must(p.Run(ctx, feeds{0: integer(6)}, []int{0})), 12)
	refuse(p, feeds{0: integer(1)}, 1, "fed already")
	refuse(p, feeds{1: dense.Scalar(true)}, 1, "must be int32")
	refuse(p, nil, 0, "fetched already")
	refuse(p, nil, 2, "none at 2")
	wantInts(t, must(p.Run(ctx, feeds{1: integer(4)}, []int{1})), 3)
	wantInts(t, tensors{must(step.Recv(ctx, keyOf("target")))}, 4)
	refuse(p, nil, 1, "has ended")

	p = must(e.Start(ctx, nil))
	refuse(p, feeds{0: integer(1), 1: integer(0)}, 1, "FloorDiv")
	refuse(p, nil, 0, "has ended")

	r.Fetches = []string{receive(b, "never", dense.Int32).Name}
	e = must(compile(b, r))
	must(e.Start(ctx, nil)).Close()
	expired, cancel := context.WithTimeout(ctx, 0)
	defer cancel()
	_, err := must(e.Start(ctx, nil)).Run(expired, nil, []int{0})
	statustest.Want(t, err, status.DeadlineExceeded)
}

func TestBadGraphsAreRefused(t *testing.T) {
	for _, c := range []struct {
		code  status.Code
		text  string
		build func(b *builder) ref
	}{
		{status.NotFound, `no node "absent"`, func(*builder) ref { return ref{Name: "absent"} }},
		{status.NotFound, `"Invented"`, func(b *builder) ref { return b.Op("Invented") }},
		{status.NotFound, "lacks these ops: PyFunc", func(b *builder) ref {
			return b.Op("PyFunc", ops.Attrs{"token": "", "Tout": []dense.DType{dense.Int32}})
		}},
		{status.InvalidArgument, "placeholder", func(b *builder) ref { return b.Input("x", dense.Int32) }},
		{status.InvalidArgument, "must be bool", func(b *builder) ref { return b.Op("Switch", 1, 1) }},
		{status.InvalidArgument, "not in a loop", func(b *builder) ref { return b.Op("Exit", 1) }},
		{status.InvalidArgument, "depends on itself", func(b *builder) ref {
			return b.Op("Neg", ref{Name: "x", DType: dense.Int32}, graphtest.Named("x"))
		}},
		{status.InvalidArgument, "same loop", func(b *builder) ref {
			return b.Op("Exit", b.Op("AddV2", 1, b.Op("Enter", 1, ops.Attrs{"frame_name": "f"})))
		}},
		{status.Unimplemented, "recursive", func(b *builder) ref {
			return b.Op(b.Function(nil, func(f *builder, _ []ref) []ref {
				return []ref{receive(f, "x", dense.Int32, after{f.Op("function_0")})}
			}).GetName())
		}},
	} {
		b := graphtest.New()
		_, err := compile(b, request([]ref{c.build(b)}, send(b, "s", 1)))
		statustest.Want(t, err, c.code, c.text)
	}
}

func BenchmarkPassOfALoopWithAQueue(bench *testing.B) {
	b := graphtest.New()
	state := []ref{b.Op("FIFOQueueV2", oneInt), b.Const(0)}
	sum := b.Repeat(b.Input("n", dense.Int32), state, func(f *builder, i ref, state []ref) []ref {
		item := f.Op("QueueDequeueV2", state[0], oneInt, after{f.Op("QueueEnqueueV2", state[0], i)})
		return []ref{state[0], f.Op("AddV2", state[1], item)}
	})
	e := must(compile(b, Request{Feeds: []string{"n"}, Fetches: []string{sum[1].Name}}))
	bench.ResetTimer()
	must(e.Run(bench.Context(), nil, tensors{integer(int32(bench.N))}))
}
