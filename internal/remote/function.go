package remote

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	asked "github.com/tenon-ml/tenon/internal/request"
	"github.com/tenon-ml/tenon/internal/rpc"
)

// Call has d's task lead a function, whose nodes and resources may be on other tasks, and waits for it. Only then is
// it known where the results lie.
func (d *Device) Call(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	n, f := (*asked.Op)(op).Node(), (*asked.Op)(op).Function()
	defer runtime.KeepAlive(f) // Or the task might be told to remove it first.
	values, err := d.own(inputs)
	if err != nil {
		return nil, err
	}
	known, err := d.register(ctx, f)
	if err != nil {
		return nil, err
	}
	call := &cpb.Operation{Name: f.Name() + known.suffix, Attrs: n.Attrs(), IsFunction: true, FuncStepId: rpc.NewID()}
	r := d.operation(call, values, op.Outputs()...)
	r.what = f.Name()
	if err := r.runApart(ctx, routeFor(known.mayBlock)); err != nil {
		return nil, err
	}
	return resultsOf(r), nil
}

// functions are those that a task has been given. It keeps each until the client can no longer call it.
type functions struct {
	mu    sync.Mutex
	known map[weak.Pointer[asked.Function]]*registration
}

type registration struct {
	key      weak.Pointer[asked.Function]
	suffix   string // Makes the names unique, since a program may define one anew while the old is still in use.
	names    []string
	mayBlock bool
	request  *request
}

// register sends a function and its callees unless the task has them.
func (d *Device) register(ctx context.Context, f *asked.Function) (*registration, error) {
	t, key := d.task, weak.Make(f)
	t.functions.mu.Lock()
	r, known := t.functions.known[key]
	if !known {
		if r = d.newRegistration(f); t.functions.known == nil {
			t.functions.known = map[weak.Pointer[asked.Function]]*registration{}
		}
		t.functions.known[key] = r
	}
	t.functions.mu.Unlock()
	if !known {
		// Other callers wait for this request, so it must not end with this one's context.
		if err := t.queue.submit(t.life, r.request); err != nil {
			r.request.settle(nil, r.request.blame(context.Cause(t.life)))
		}
		runtime.AddCleanup(f, t.forget, r)
	}
	err := r.request.wait(ctx)
	if err != nil && ctx.Err() == nil {
		t.functions.drop(r) // The next call tries again.
	}
	return r, err
}

func (d *Device) newRegistration(f *asked.Function) *registration {
	r := &registration{key: weak.Make(f), suffix: fmt.Sprintf("_%d", d.task.client.lastOp.Add(1))}
	r.request = d.newRequest("registering " + f.Name())
	for _, def := range f.Library() {
		r.names = append(r.names, def.GetSignature().GetName())
	}
	for _, def := range f.Library() {
		r.request.items = append(r.request.items, &cpb.QueueItem{Item: &cpb.QueueItem_RegisterFunction{
			RegisterFunction: &cpb.RegisterFunctionOp{FunctionDef: r.adapt(def)},
		}})
	}
	return r
}

// adapt returns a copy of a function under the task's names, and notes whether it may block.
func (r *registration) adapt(def *pb.FunctionDef) *pb.FunctionDef {
	def = proto.CloneOf(def)
	r.rename(&def.Signature.Name)
	for _, node := range def.GetNodeDef() {
		r.mayBlock = r.mayBlock || len(flat.Callees(node.GetOp(), node.GetAttr())) == 0 && mayBlock(node.GetOp())
		r.rename(&node.Op)
		r.renameIn(node.GetAttr())
		// TensorFlow keeps all of a loop or a branch on one device, unless it is asked to take it apart.
		const lower = "_lower_using_switch_merge"
		if op := strings.TrimPrefix(node.GetOp(), "Stateless"); op == "While" || op == "If" || op == "Case" {
			if attrs := node.GetAttr(); attrs != nil && attrs[lower] == nil {
				attrs[lower] = ops.Attr(true)
			}
		}
	}
	return def
}

func (r *registration) rename(name *string) {
	if slices.Contains(r.names, *name) {
		*name += r.suffix
	}
}

func (r *registration) renameIn(attrs map[string]*pb.AttrValue) {
	for _, attr := range attrs {
		for _, f := range append(slices.Clip(attr.GetList().GetFunc()), attr.GetFunc()) {
			if f != nil {
				r.rename(&f.Name)
				r.renameIn(f.GetAttr())
			}
		}
	}
}

// drop reports whether r was still the function's registration.
func (fs *functions) drop(r *registration) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	current := fs.known[r.key] == r
	if current {
		delete(fs.known, r.key)
	}
	return current
}

func (t *task) forget(r *registration) {
	if !t.functions.drop(r) {
		return
	}
	select {
	case <-r.request.done:
	default: // Its callers gave up before the task had answered. It goes with the context.
		return
	}
	for i := 0; i < len(r.names) && r.request.err == nil; i++ {
		remove := &cpb.RemoveFunctionOp{FunctionName: r.names[i] + r.suffix}
		t.discard(&cpb.QueueItem{Item: &cpb.QueueItem_RemoveFunction{RemoveFunction: remove}})
	}
}
