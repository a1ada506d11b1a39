package session_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/internal/pb"
	st "github.com/tenon-ml/tenon/internal/sessiontest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/session"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

type outputs = []graph.Output

func TestRunPrunesAndFeedsAnyTensor(t *testing.T) {
	g := graph.New()
	x := g.Placeholder("x", tensor.Float32, tensor.Shape{5})
	negated := g.Apply("Neg", x)
	y, s := g.Apply("Square", negated), st.Open(t, g)
	st.Want(t, s, st.Feed(x, []float32{1, 2}), y, "float32 [2] {1 4}")
	st.Want(t, s, st.Feed(negated, float32(3)), y, "float32 [] {9}")
	for _, c := range []struct {
		feeds   session.Feeds
		fetches outputs
		code    status.Code
		text    string
	}{
		{nil, outputs{y}, status.InvalidArgument, `"x"`},
		{nil, nil, status.InvalidArgument, "something to fetch"},
		{st.Feed(x, 1.0), outputs{y}, status.InvalidArgument, `feed "x:0": want float32, got float64`},
		{session.Feeds{x: nil}, outputs{y}, status.InvalidArgument, "no tensor"},
		{st.Feed(x, float32(1)), outputs{x}, status.InvalidArgument, "fed and fetched"},
		{nil, outputs{y.Node.Output(1)}, status.OutOfRange, "Square"},
		{nil, outputs{graph.New().Const(1.0)}, status.InvalidArgument, "another graph"},
		{st.Feed(g.Output("nope"), 1.0), outputs{y}, status.InvalidArgument, "nope"},
	} {
		_, err := s.Run(t.Context(), c.feeds, c.fetches)
		statustest.Want(t, err, c.code, c.text)
	}
}

func TestResultsAreTheCallers(t *testing.T) {
	for _, device := range []string{"", "/cpu:1"} { // One plan, and the scheduler.
		g := graph.New()
		c := g.Const([]float32{1})
		other := g.Add(graph.Op{Type: "Neg", Inputs: outputs{c}, Device: device})
		s := st.Open(t, g, session.WithCPUs(2))
		for range 2 {
			got := st.Must(s.Run(t.Context(), nil, outputs{c, c}, other))
			if st.Must(tensor.Data[float32](got[0]))[0]++; got[1].String() != "float32 [1] {1}" {
				t.Errorf("device %q: got %v", device, got)
			}
		}
	}
}

func TestConcurrentRunsWhileTheGraphGrows(t *testing.T) {
	g := graph.New()
	v, s := st.NewVariable(g, "v", float32(0)), st.Open(t, g)
	st.Must(s.Run(t.Context(), nil, nil, v.Init))
	add := g.Apply("AssignAddVariableOp", v.Handle, g.Const(float32(1))).Node
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range 25 {
				st.Must(s.Run(t.Context(), nil, nil, add))
				st.Want(t, s, nil, g.Apply("Neg", g.Const(int32(i))), fmt.Sprintf("int32 [] {%d}", -i))
			}
		})
	}
	group.Wait()
	st.Want(t, s, nil, v.Value, "float32 [] {100}")
	_, err := st.Open(t, g).Run(t.Context(), nil, outputs{v.Value})
	statustest.Want(t, err, status.FailedPrecondition)
}

func TestAfterExtendRunsStopFollowingTheGraph(t *testing.T) {
	g := graph.New()
	y, s := g.Apply("Neg", g.Const(int32(1))), st.Open(t, g)
	statustest.Want(t, s.Extend(t.Context()), status.OK)
	late := g.Const(int32(2))
	statustest.Want(t, y.Node.SetInput(0, late), status.OK)
	st.Want(t, s, nil, y, "int32 [] {-1}")
	_, err := s.Run(t.Context(), nil, outputs{late})
	statustest.Want(t, err, status.InvalidArgument, "extend")
	statustest.Want(t, s.Extend(t.Context()), status.OK)
	st.Want(t, s, nil, y, "int32 [] {-2}")
}

func TestAFunctionMayComeAfterItsCall(t *testing.T) {
	source, g, f := graph.New(), graph.New(), st.Unary("f", "Neg")
	source.Add(graph.Op{Type: "PartitionedCall", Name: "call", Inputs: outputs{source.Const(float32(1))},
		Attrs: graph.Attrs{"f": f, "Tout": []tensor.DType{tensor.Float32}}})
	var def pb.GraphDef
	statustest.Want(t, proto.Unmarshal(st.Must(source.Export()), &def), status.OK)
	st.Must(g.Import(t.Context(), st.Must(proto.Marshal(&pb.GraphDef{Node: def.GetNode()})), graph.ImportOptions{}))
	s := st.Open(t, g)
	_, err := s.Run(t.Context(), nil, outputs{g.Output("call")})
	statustest.Want(t, err, status.NotFound, `"f"`)
	statustest.Want(t, g.AddFunction(f, nil), status.OK)
	st.Want(t, s, nil, g.Output("call"), "float32 [] {-1}")
}

func TestDeadlinesAndCloseEndABlockedRun(t *testing.T) {
	g := graph.New()
	types := graph.Attrs{"component_types": []tensor.DType{tensor.Float32}}
	queue := func() graph.Output { return g.Add(graph.Op{Type: "FIFOQueueV2", Attrs: types}).Output(0) }
	take := func(q graph.Output, after ...*graph.Node) outputs {
		return g.Add(graph.Op{Type: "QueueDequeueV2", Inputs: outputs{q}, Attrs: types, After: after}).Outputs()
	}
	empty, signals, s := queue(), queue(), st.Open(t, g)
	_, _, err := s.RunWith(t.Context(), st.Must(proto.Marshal(&pb.RunOptions{TimeoutInMs: 5})), nil, take(empty))
	statustest.Want(t, err, status.DeadlineExceeded)
	config := session.WithConfig(st.Must(proto.Marshal(&pb.ConfigProto{OperationTimeoutInMs: 5})))
	_, err = st.Open(t, g, config).Run(context.Background(), nil, take(empty))
	statustest.Want(t, err, status.DeadlineExceeded)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	_, err = s.Run(ctx, nil, take(empty))
	statustest.Want(t, err, status.DeadlineExceeded)

	ended := make(chan error)
	go func() {
		_, err := s.Run(t.Context(), nil, take(empty, g.Apply("QueueEnqueueV2", signals, g.Const(float32(1))).Node))
		ended <- err
	}()
	st.Must(s.Run(t.Context(), nil, take(signals)))
	statustest.Want(t, s.Close(), status.OK)
	statustest.Want(t, <-ended, status.Cancelled, "closed")
	_, err = s.Run(t.Context(), nil, outputs{g.Const(1.0)})
	statustest.Want(t, err, status.Cancelled, "closed")
}

func TestPartialRun(t *testing.T) {
	g, ctx := graph.New(), t.Context()
	a, b := g.Placeholder("a", tensor.Int32, nil), g.Placeholder("b", tensor.Int32, nil)
	first := g.Apply("Square", a)
	second := g.Apply("AddV2", first, b)
	p := st.Must(st.Open(t, g).Start(ctx, outputs{a, b}, outputs{first, second}))
	defer p.Close() //nolint:errcheck // The work is done.
	for _, call := range []struct {
		feeds session.Feeds
		fetch graph.Output
		want  string
	}{
		{nil, second, "has not been fed"},
		{nil, a, "not among the fetches"},
		{st.Feed(a, int32(3)), first, "{9}"},
		{st.Feed(a, int32(3)), second, "fed already"},
		{st.Feed(b, int32(1)), second, "{10}"},
		{nil, second, "has ended"},
	} {
		if got := fmt.Sprint(p.Run(ctx, call.feeds, call.fetch)); !strings.Contains(got, call.want) {
			t.Errorf("got %s, want %s", got, call.want)
		}
	}
}

func TestDevicesAndMetadata(t *testing.T) {
	g, ctx := graph.New(), t.Context()
	x := g.Placeholder("x", tensor.Float32, nil)
	y := g.Add(graph.Op{Type: "Neg", Name: "y", Inputs: outputs{g.Apply("Exp", x)}, Device: "/cpu:1"}).Outputs()
	feeds, s := st.Feed(x, float32(0)), st.Open(t, g, session.WithCPUs(2))
	devices := st.Must(s.Devices(ctx))
	_, timings, err := s.Profile(ctx, feeds, y)
	if err != nil || !slices.ContainsFunc(timings, func(n session.Timing) bool {
		return n.Node == "y" && n.Device == devices[1] && n.Start.Year() > 2000
	}) {
		t.Errorf("got %v and %v", timings, err)
	}
	var metadata pb.RunMetadata
	_, data, err := s.RunWith(ctx, st.Must(proto.Marshal(&pb.RunOptions{OutputPartitionGraphs: true})), feeds, y)
	if err != nil || proto.Unmarshal(data, &metadata) != nil || len(metadata.PartitionGraphs) != 2 ||
		metadata.StepStats != nil {
		t.Errorf("got %v and %v", &metadata, err)
	}
	_, err = st.Open(t, g).Run(ctx, feeds, y)
	statustest.Want(t, err, status.InvalidArgument, `"y"`, "/cpu:1")
	st.Want(t, st.Open(t, g, session.WithSoftPlacement()), feeds, y[0], "float32 [] {-1}")
	for _, bad := range []session.Option{session.WithCPUs(0), session.WithThreads(-1), session.WithConfig([]byte{255})} {
		_, err = session.New(g, bad)
		statustest.Want(t, err, status.InvalidArgument)
	}
}

func TestLimits(t *testing.T) {
	for _, device := range []string{"", "/cpu:1"} { // One plan, and the scheduler.
		g := graph.New()
		size := g.Placeholder("size", tensor.Int32, nil)
		full := g.Add(graph.Op{Type: "Fill", Inputs: outputs{g.Apply("Abs", size), g.Const(1.0)}, Device: device})
		run := func(limits eager.Limits) error {
			s := st.Open(t, g, session.WithCPUs(2), session.WithLimits(limits))
			_, err := s.Run(t.Context(), st.Feed(size, []int32{1 << 18}), full.Outputs())
			return err
		}
		statustest.Want(t, run(eager.Limits{Memory: 1 << 20}), status.ResourceExhausted, "memory limit is 1 MiB")
		statustest.Want(t, run(eager.Limits{Nodes: 1}), status.ResourceExhausted, "1 nodes")
		statustest.Want(t, run(eager.Limits{Memory: 8 << 20, Nodes: 10}), status.OK)
	}
}

func TestFilesMustBeGranted(t *testing.T) {
	g, folder := graph.New(), t.TempDir()
	statustest.Want(t, os.WriteFile(filepath.Join(folder, "a"), []byte("four"), 0o600), status.OK)
	length := g.Apply("StringLength", g.Apply("ReadFile", g.Const(filepath.Join(folder, "a"))))
	_, err := st.Open(t, g).Run(t.Context(), nil, outputs{length})
	statustest.Want(t, err, status.PermissionDenied)
	st.Want(t, st.Open(t, g, session.WithFileAccess(folder)), nil, length, "int32 [] {4}")
}

func TestTheLoggerTakesWhatIsPrinted(t *testing.T) {
	g, said := graph.New(), new(strings.Builder)
	printing := g.Add(graph.Op{Type: "PrintV2", Inputs: outputs{g.Const("hello")}})
	logged := session.WithLogger(slog.New(slog.NewTextHandler(said, nil)))
	for _, options := range [][]session.Option{{logged}, {logged, session.WithLogger(nil)}} {
		st.Must(st.Open(t, g, options...).Run(t.Context(), nil, nil, printing))
		if strings.Count(said.String(), "hello") != 1 {
			t.Errorf("after a session with %d options, the log has %q", len(options), said)
		}
	}
}
