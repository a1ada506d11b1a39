package remote

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	asked "github.com/tenon-ml/tenon/internal/request"
	"github.com/tenon-ml/tenon/internal/resource"
)

// Device is a device of a task.
type Device struct {
	task       *task
	attributes *pb.DeviceAttributes
	added      atomic.Bool // The context has it.
}

var _ interface {
	device.Remote
	device.Importer
	device.Syncer
} = (*Device)(nil)

// Name returns the full name.
func (d *Device) Name() string { return d.attributes.GetName() }

// Attributes returns what the task says of the device, which must not be modified.
func (d *Device) Attributes() *pb.DeviceAttributes { return d.attributes }

// Reaches reports whether a device is one of the cluster's. The context's own are not, since it serves nothing.
func (d *Device) Reaches(name string) bool { return d.task.client.current.Load().devices[name] != nil }

// Sync waits for the task's queue.
func (d *Device) Sync(ctx context.Context) error { return d.task.queue.sync(ctx) }

// Close ends the task's part in the context along with its last device.
func (d *Device) Close() error {
	d.added.Store(false)
	if !slices.ContainsFunc(d.task.devices, func(other *Device) bool { return other.added.Load() }) {
		d.task.close(context.Background(), errClosed())
	}
	return nil
}

// Execute streams an op, and returns before it has run. It waits for one without results, which has nowhere else to
// put its error, and for one that may block.
func (d *Device) Execute(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	n := (*asked.Op)(op).Node()
	values, err := d.own(inputs)
	if err != nil {
		return nil, err
	}
	r := d.operation(&cpb.Operation{Name: n.Op(), Attrs: attrsOf(n)}, values, op.Outputs()...)
	describeVariables(n, r)
	results := resultsOf(r)
	switch {
	case mayBlock(n.Op()):
		err = r.runApart(ctx, (*task).byCall)
	case len(results) == 0:
		err = r.await(ctx)
	default:
		err = d.task.queue.submit(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}

// attrsOf names a queue or a table that asks to be anonymous, since TensorFlow would destroy it as soon as it is made.
// It then lasts as long as the context.
func attrsOf(n *ops.Node) map[string]*pb.AttrValue {
	attrs := n.Attrs()
	if string(attrs["shared_name"].GetS()) == resource.Anonymous && n.Op() != "VarHandleOp" {
		attrs = maps.Clone(attrs)
		attrs["shared_name"] = ops.Attr(n.Op() + "_" + rand.Text())
	}
	return attrs
}

// own returns the values behind some inputs, which may be guests from the client's other devices.
func (d *Device) own(inputs []device.Value) ([]*value, error) {
	values := make([]*value, len(inputs))
	for i, input := range inputs {
		if guest, ok := input.(device.Guest); ok {
			input = guest.Native()
		}
		v, ok := input.(*value)
		if !ok || v.at.task.client != d.task.client {
			return nil, ops.Invalidf("input %d is not on a device of the cluster of %s", i, d.Name())
		}
		values[i] = v
	}
	return values, nil
}

func resultsOf(r *request) []device.Value {
	results := make([]device.Value, len(r.outputs))
	for i, v := range r.outputs {
		results[i] = v
	}
	return results
}

// mayBlock reports whether an op may wait for another, which it must then not hold up in the stream. That is assumed
// of any stateful op that only TensorFlow has.
func mayBlock(op string) bool {
	def, _ := catalog.Lookup(op)
	known := kernels.Registry()
	return def.GetIsStateful() && (!known.Has(op) || known.Blocks(op))
}

// describeVariables notes what a variable holds, which a task needs to know if it leads a function that uses it.
func describeVariables(n *ops.Node, r *request) {
	switch n.Op() {
	case "VarHandleOp":
		attrs := n.Attrs()
		r.outputs[0].variable = []*cpb.ResourceDtypeAndShape{
			{Dtype: attrs["dtype"].GetType(), Shape: attrs["shape"].GetShape()},
		}
	case "Identity", "IdentityN":
		for i, v := range r.outputs {
			v.variable = r.inputs[i].variable
		}
	}
}
