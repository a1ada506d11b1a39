package partition_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tenon-ml/tenon/internal/dataflow"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/partition"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/internal/resource"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	builder = graphtest.Builder
	ref     = graphtest.Ref
	tensors = []*dense.Tensor
)

const (
	w0  = "/job:worker/replica:0/task:0/device:CPU:0"
	w0b = "/job:worker/replica:0/task:0/device:CPU:1"
	w1  = "/job:worker/replica:0/task:1/device:CPU:0"
	ps  = "/job:ps/replica:0/task:0/device:CPU:0"
)

var cluster = partition.Options{Devices: []partition.Device{{w0, 1}, {w0b, 2}, {w1, 1 << 63}, {ps, 4}}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// patient returns a context that turns a deadlock into a failure.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func newConfig() dataflow.Config {
	return dataflow.Config{Config: plan.Config{Env: ops.Env{Resources: new(resource.Manager)}}}
}

// on puts the latest node of a name on a device.
func on(b *builder, device string, r ref) ref {
	nodes := b.Graph.GetNode()
	for _, f := range b.Graph.GetLibrary().GetFunction() {
		nodes = append(nodes[:len(nodes):len(nodes)], f.GetNodeDef()...)
	}
	var latest *pb.NodeDef
	for _, def := range nodes {
		if def.GetName() == r.Node {
			latest = def
		}
	}
	latest.Device = device
	return r
}

// cut cuts the first function of b's library.
func cut(b *builder, inputs []partition.Input, o partition.Options) (*partition.Pieces, error) {
	functions := b.Graph.GetLibrary().GetFunction()
	return partition.Function(functions[0], nil, ir.LibraryOf(functions), inputs, o)
}

// runPieces runs all pieces in one step, each with only its own library.
func runPieces(ctx context.Context, pieces *partition.Pieces, input func(partition.Argument) *dense.Tensor) (
	tensors, error,
) {
	var group sync.WaitGroup
	step, results, errs := rendezvous.New(), make(tensors, len(pieces.Outputs)), make([]error, len(pieces.Pieces))
	for i, piece := range pieces.Pieces {
		e := must(dataflow.NewFunction(ctx, piece.Function, nil, ir.LibraryOf(piece.Library), newConfig()))
		var inputs tensors
		for _, argument := range piece.Inputs {
			inputs = append(inputs, input(argument))
		}
		group.Go(func() {
			var out tensors
			out, errs[i] = e.Run(ctx, step, inputs)
			for k, t := range out {
				results[piece.Outputs[k]] = t
			}
		})
	}
	group.Wait()
	return results, errors.Join(errs...)
}

// runTasks runs all graphs in one step.
func runTasks(ctx context.Context, graphs []partition.TaskGraph, feeds tensors, fetches int) (tensors, error) {
	var group sync.WaitGroup
	step, results, errs := rendezvous.New(), make(tensors, fetches), make([]error, len(graphs))
	for i, task := range graphs {
		var all dataflow.Request
		for _, def := range task.Graph.GetNode() {
			all.Targets = append(all.Targets, def.GetName())
		}
		e := must(must(dataflow.NewSource(task.Graph, nil, newConfig())).Compile(ctx, all))
		for _, feed := range task.Feeds {
			errs[i] = errors.Join(errs[i], step.Send(feed.Key, feeds[feed.Index]))
		}
		group.Go(func() {
			_, errs[i] = e.Run(ctx, step, nil)
			for _, fetch := range task.Fetches {
				results[fetch.Index], _ = step.Recv(ctx, fetch.Key)
			}
		})
	}
	group.Wait()
	return results, errors.Join(errs...)
}

func newVariable(value *dense.Tensor) *dense.Tensor {
	b := graphtest.New()
	handle := b.Op("VarHandleOp", ops.Attrs{"dtype": value.DType(), "shape": value.Shape()})
	assign := b.Op("AssignVariableOp", handle, value)
	request := dataflow.Request{Fetches: []string{handle.Name}, Targets: []string{assign.Node}}
	ctx := context.Background()
	return must(must(must(dataflow.NewSource(b.Graph, nil, newConfig())).Compile(ctx, request)).Run(ctx, nil, nil))[0]
}
