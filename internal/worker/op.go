package worker

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dataflow"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/status"
)

// runner runs an op whose attributes are settled. It is safe for concurrent use.
type runner func(ctx context.Context, in []*dense.Tensor) ([]*dense.Tensor, error)

// kernelCache keeps ops by name and attributes. Besides saving time, that lets a seeded random op go on with its
// sequence.
type kernelCache struct {
	mu    sync.Mutex
	built map[string]cachedOp
}

type cachedOp struct {
	run  runner
	pure bool
}

const (
	mostKernels = 8192
	longestKey  = 16 << 10 // Longer attributes are a constant's value.
)

// keyOf identifies an op or a function with its attributes.
func keyOf(op *cpb.Operation) string {
	bare := &cpb.Operation{Name: op.GetName(), Attrs: op.GetAttrs()}
	key, _ := proto.MarshalOptions{Deterministic: true}.Marshal(bare) // What was received can be encoded again.
	return string(key)
}

func (k *kernelCache) find(op *cpb.Operation, build func() (cachedOp, error)) (runner, error) {
	key := keyOf(op)
	k.mu.Lock()
	found, ok := k.built[key]
	k.mu.Unlock()
	if ok {
		return found.run, nil
	}
	made, err := build()
	if err != nil || len(key) > longestKey {
		return made.run, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if found, ok := k.built[key]; ok {
		return found.run, nil
	}
	if len(k.built) >= mostKernels {
		maps.DeleteFunc(k.built, func(_ string, op cachedOp) bool { return op.pure })
		if len(k.built) > mostKernels/2 {
			k.built = nil
		}
	}
	if k.built == nil {
		k.built = map[string]cachedOp{}
	}
	k.built[key] = made
	return made.run, nil
}

// runOp runs an op that is not a function.
func (c *clientContext) runOp(ctx context.Context, op *cpb.Operation) (out []*dense.Tensor, err error) {
	if err := c.view.Load().admit(op.GetDevice()); err != nil {
		return nil, err
	}
	in, err := c.inputs(ctx, op)
	if err != nil {
		return nil, err
	}
	switch op.GetName() {
	case "_Send", "_HostSend", "_Recv", "_HostRecv":
		out, err = c.transfer(ctx, op, in)
	default:
		var run runner
		if run, err = c.kernels.find(op, func() (cachedOp, error) { return c.build(ctx, op) }); err == nil {
			out, err = run(ctx, in)
		}
	}
	if err != nil {
		return nil, status.Annotate(err, "%s on %s", op.GetName(), c.view.Load().task)
	}
	return out, nil
}

// transfer runs a send or a receive in the step that all single ops of a context share.
func (c *clientContext) transfer(ctx context.Context, op *cpb.Operation, in []*dense.Tensor) ([]*dense.Tensor, error) {
	n, err := ops.NewNode(op.GetName(), op.GetName(), op.GetAttrs())
	if err != nil {
		return nil, err
	}
	if len(in) != len(n.In) {
		return nil, ops.Invalidf("want %d inputs, got %d", len(n.In), len(in))
	}
	step, key := int64(c.id), rendezvous.KeyOf(n)
	if len(in) > 0 {
		return nil, c.step(step).Send(key, in[0])
	}
	t, err := c.view.Load().reach(step, c.step(step)).Recv(ctx, key)
	if err == nil && (t == nil || t.DType() != n.Out[0]) {
		err = ops.Invalidf("want %v from %s, got %v", n.Out[0], key.Sender, t)
	}
	return []*dense.Tensor{t}, err
}

func (c *clientContext) build(ctx context.Context, op *cpb.Operation) (cachedOp, error) {
	if _, known := catalog.Lookup(op.GetName()); !known {
		return cachedOp{}, status.Errorf(status.NotFound, "there is no op or registered function of that name")
	}
	n, err := ops.NewNode(op.GetName(), op.GetName(), op.GetAttrs())
	if err != nil {
		return cachedOp{}, err
	}
	n.Library = c.functions.lookup
	if !kernels.Registry().Has(n.Op()) || len(flat.Callees(n.Op(), n.Attrs())) > 0 {
		return c.buildAsGraph(ctx, n)
	}
	k, err := kernels.Registry().Build(n)
	if err != nil {
		return cachedOp{}, err
	}
	blocks := kernels.Registry().Blocks(n.Op())
	run := func(ctx context.Context, in []*dense.Tensor) ([]*dense.Tensor, error) {
		team, _ := c.worker.teams.Get().(*pool.Team)
		if team == nil {
			team = pool.NewTeam(c.worker.config.Threads)
		}
		defer c.worker.teams.Put(team)
		team.Waits = blocks
		team.Begin(ctx.Done())
		defer team.End()
		env := c.config.Env
		env.Context, env.Library = ctx, c.functions.lookup
		return ops.Eval(k, &env, team, in...)
	}
	return cachedOp{run, k.State == ops.Pure}, nil
}

// buildAsGraph prepares an op that only the compiler knows, such as a loop or a constant.
func (c *clientContext) buildAsGraph(ctx context.Context, n *ops.Node) (cachedOp, error) {
	node := &pb.NodeDef{Name: n.Name, Op: n.Op(), Attr: n.Attrs()}
	graph, request := &pb.GraphDef{Node: []*pb.NodeDef{node}}, dataflow.Request{Targets: []string{n.Name}}
	for i, dtype := range n.In {
		input := placeholder(fmt.Sprint("input", i), dtype)
		graph.Node, node.Input = append(graph.Node, input), append(node.Input, input.GetName())
	}
	request.Feeds = node.GetInput()
	for i := range n.Out {
		request.Fetches = append(request.Fetches, fmt.Sprintf("%s:%d", n.Name, i))
	}
	source, err := dataflow.NewSource(graph, c.functions.lookup, c.config)
	if err != nil {
		return cachedOp{}, err
	}
	e, err := source.Compile(ctx, request)
	run := func(ctx context.Context, in []*dense.Tensor) ([]*dense.Tensor, error) { return e.Run(ctx, nil, in) }
	return cachedOp{run, !n.Def.GetIsStateful()}, err
}

func placeholder(name string, dtype dense.DType) *pb.NodeDef {
	return &pb.NodeDef{Name: name, Op: "Placeholder", Attr: ops.Attrs{"dtype": dtype}.Encode()}
}
