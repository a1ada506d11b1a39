package cluster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/internal/sessiontest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/session"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func remoteSessions(t *testing.T, f *fleet, _ attached) {
	type outputs = []graph.Output
	f.start(2) // A server waits for all of its cluster.
	target, g, ctx := "grpc://"+f.addresses[0], graph.New(), t.Context()
	s := sessiontest.Open(t, g, OnServer(target, nil))
	if devices, err := s.Devices(ctx); !slices.Contains(devices, worker1) {
		t.Errorf("got the devices %v, %v", devices, err)
	}
	x, v := g.Placeholder("x", tensor.Float32, nil), sessiontest.NewVariable(g, "of_a_session", float32(5))
	two := sessiontest.Feed(x, float32(2))
	sum := g.Add(graph.Op{Type: "AddV2", Name: "sum", Inputs: outputs{x, v.Value}, Device: worker1}).Output(0)
	sessiontest.Must(s.Run(ctx, nil, nil, v.Init))
	results, err := s.Run(ctx, two, outputs{sum, sum})
	if fmt.Sprint(results) != "[float32 [] {7} float32 [] {7}]" {
		t.Errorf("got %v, %v", results, err)
	}
	_, err = s.Run(ctx, nil, outputs{sum})
	statustest.Want(t, err, status.InvalidArgument, "x")

	statustest.Want(t, g.AddFunction(sessiontest.Unary("late", "Square"), nil), status.OK)
	power := sessiontest.Repeat(g, 2, func(g *graph.Graph, v outputs) outputs { return outputs{g.Apply("late", v[0])} }, x)
	slopes := sessiontest.Must(grad.Graph(g, power, outputs{x}, grad.GraphOptions{}))
	sessiontest.Want(t, s, two, power[0], "float32 [] {16}")
	sessiontest.Want(t, s, two, slopes[0], "float32 [] {32}")

	y := g.Placeholder("y", tensor.Float32, nil)
	negated := g.Apply("Neg", x)
	product := g.Apply("Mul", negated, y)
	partial := sessiontest.Must(s.Start(ctx, outputs{x, y}, outputs{negated, product}))
	got := fmt.Sprint(partial.Run(ctx, two, negated))
	got += fmt.Sprint(partial.Run(ctx, sessiontest.Feed(y, float32(3)), product))
	if got != "[float32 [] {-2}] <nil>[float32 [] {-6}] <nil>" {
		t.Errorf("the partial run gave %s", got)
	}

	sessiontest.Want(t, sessiontest.Open(t, g, OnServer(target, nil)), nil, v.Value, "float32 [] {5}")
	statustest.Want(t, negated.Node.SetDevice(worker1), status.OK)
	_, err = s.Run(ctx, two, outputs{negated})
	statustest.Want(t, err, status.FailedPrecondition, "edited")
}

func TestATargetMustBeAServer(t *testing.T) {
	for target, code := range map[string]status.Code{"local": status.NotFound, "grpc://host": status.InvalidArgument} {
		_, err := session.New(graph.New(), OnServer(target, nil))
		statustest.Want(t, err, code, target)
		statustest.Want(t, Reset(t.Context(), target, nil), code, target)
	}
}

func TestASessionLoadsOnAServerUntilThatIsReset(t *testing.T) {
	const path = "../testdata/savedmodels/version1"
	config := Config{Cluster: Spec{"worker": {"127.0.0.1:0"}}, Job: "worker"}
	server := sessiontest.Must(NewServer(config, WithFileAccess(path)))
	defer server.Close() //nolint:errcheck // The work is done.
	target, ctx := "grpc://"+server.Addr(), t.Context()
	values := func(s *session.Session) (string, error) {
		var variables []graph.Output
		for _, n := range s.Graph().Nodes() {
			if n.Type() == "VariableV2" {
				variables = append(variables, n.Output(0))
			}
		}
		results, err := s.Run(ctx, nil, variables)
		return fmt.Sprint(results), err
	}
	there := sessiontest.Must(session.Load(ctx, path, nil, OnServer(target, nil)))
	want := sessiontest.Must(values(sessiontest.Must(session.Load(ctx, path, nil)).Session))
	if got, err := values(there.Session); got != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
	statustest.Want(t, there.Close(), status.OK)
	statustest.Want(t, Reset(ctx, target, nil), status.OK)
	after := sessiontest.Must(session.New(there.Graph(), OnServer(target, nil)))
	_, err := values(after)
	statustest.Want(t, err, status.FailedPrecondition)
	statustest.Want(t, after.Close(), status.OK)
}
