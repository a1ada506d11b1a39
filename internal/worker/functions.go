package worker

import (
	"context"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dataflow"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/status"
)

// functions holds what a client has registered. Nothing is checked before a call, since a client registers all that
// it has on every task.
type functions struct {
	mu    sync.Mutex
	named map[string]*function
}

type function struct {
	def     *pb.FunctionDef
	library ir.Library
	pieces  memo[*dataflow.Executable] // As a piece that another task leads, by attributes.
	leads   memo[*lead]                // As a whole, by attributes and the devices of its inputs.
}

func (fs *functions) register(r *cpb.RegisterFunctionOp) error {
	name := r.GetFunctionDef().GetSignature().GetName()
	if name == "" {
		return ops.Invalidf("a function to be registered has no name")
	}
	// A piece brings what it calls, which has been optimised for it and so may differ from the client's.
	own := ir.LibraryOf(r.GetLibrary().GetFunction())
	library := func(name string) (*pb.FunctionDef, error) {
		if def, _ := own(name); def != nil {
			return def, nil
		}
		return fs.lookup(name)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.named == nil {
		fs.named = map[string]*function{}
	}
	if old := fs.named[name]; old == nil || !proto.Equal(old.def, r.GetFunctionDef()) {
		fs.named[name] = &function{def: r.GetFunctionDef(), library: library}
	}
	return nil
}

// get returns a function, or nil.
func (fs *functions) get(name string) *function {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.named[name]
}

func (fs *functions) lookup(name string) (*pb.FunctionDef, error) {
	if f := fs.get(name); f != nil {
		return f.def, nil
	}
	return nil, nil
}

// remove returns the function that it has removed, or nil.
func (fs *functions) remove(name string) *function {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	defer delete(fs.named, name)
	return fs.named[name]
}

func (c *clientContext) function(op *cpb.Operation) (*function, error) {
	f, v := c.functions.get(op.GetName()), c.view.Load()
	if f == nil {
		return nil, status.Errorf(status.NotFound, "no function %q is registered on %s", op.GetName(), v.task)
	}
	return f, v.admit(op.GetDevice())
}

func (w *Worker) runComponentFunction(ctx context.Context, r *cpb.RunComponentFunctionRequest) (
	*cpb.RunComponentFunctionResponse, error,
) {
	response, op := new(cpb.RunComponentFunctionResponse), r.GetOperation()
	return response, w.within(ctx, r.GetContextId(), func(ctx context.Context, c *clientContext) (err error) {
		response.Shape, response.Tensor, err = c.answer(op.GetId(), r.GetOutputNum(), func() ([]result, error) {
			return resultsOf(c.runPiece(ctx, op))
		})
		return err
	})
}

// runPiece runs this task's part of a function. Whatever fails it also fails the tasks that wait for its tensors.
func (c *clientContext) runPiece(ctx context.Context, op *cpb.Operation) (out []*dense.Tensor, err error) {
	step := c.step(op.GetFuncStepId())
	defer func() {
		if err != nil {
			step.Abort(err)
		}
	}()
	f, err := c.function(op)
	if err != nil {
		return nil, err
	}
	in, err := c.inputs(ctx, op)
	if err != nil {
		return nil, err
	}
	e, err := f.pieces.find(ctx, keyOf(op), func() (*dataflow.Executable, error) {
		return dataflow.NewFunction(ctx, f.def, op.GetAttrs(), f.library, c.config)
	})
	if err != nil {
		return nil, err
	}
	return e.Run(ctx, c.view.Load().reach(op.GetFuncStepId(), step), in)
}
