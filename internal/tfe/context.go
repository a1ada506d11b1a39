// Package tfe is eager execution on the terms of TensorFlow's C API: ops and functions go by name, attributes are
// messages, errors are returned, and a thread has its own executor. It is built on the package engine.
package tfe

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/remote"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/sandbox"
)

// Options are what a context starts with.
type Options struct {
	Config *pb.ConfigProto // May be nil.
	Async  bool
	Policy device.CopyPolicy
	Limits limits.Limits
	Print  func(text string) // Takes what print ops print. It may be nil.
}

// Context owns devices, functions and resources. It is safe for concurrent use.
type Context struct {
	Engine      *engine.Context
	collectives collective.Runtime
	functions   functions
	cluster     membership
	incarnation uint64 // That of the first CPU.

	defaults  *settings
	threads   sync.Map // Of *settings by *Thread, for those that have changed one.
	hasCustom atomic.Bool

	stepMu  sync.Mutex
	steps   int              // That have begun and not ended.
	ofSteps []*engine.Handle // The resources that go with the outermost.
}

const mostCPUs = 1 << 12

// NewContext returns a context whose ops may use any file.
func NewContext(options Options) (*Context, error) {
	cpus := options.Config.GetDeviceCount()["CPU"]
	if cpus < 0 || cpus > mostCPUs {
		return nil, ops.Invalidf(`device_count["CPU"] is %d, and must be from 0 to %d`, cpus, mostCPUs)
	}
	c := &Context{incarnation: uint64(rpc.NewID())}
	files := sandbox.New(nil, "", []string{sandbox.Anywhere})
	report := func(text string) { fmt.Fprintln(os.Stderr, text) }
	config := plan.Config{
		Env: ops.Env{
			Files: files, Print: options.Print, Limits: options.Limits, Library: c.functions.find,
			Collectives: &c.collectives,
		},
		Threads: max(int(options.Config.GetIntraOpParallelismThreads()), 0),
	}
	c.Engine = engine.NewContextWith(config.WithCompiler(), engine.Devices{CPUs: int(cpus), Warn: report})
	c.Engine.SetSoftPlacement(options.Config.GetAllowSoftPlacement())
	var executor *engine.Executor
	if options.Async {
		executor = engine.NewExecutor(0)
	}
	c.defaults = c.newSettings(executor, options.Policy)
	return c, nil
}

// Close waits for the ops that are queued, so that their results outlive c, and then lets go of its devices.
func (c *Context) Close() {
	for _, e := range c.executors() {
		_ = e.Wait(context.Background()) // Nobody is left to tell.
	}
	c.forgetThreads()
	c.leave()
	_ = c.Engine.Close()
}

// Wait returns when all threads' executors and all devices are idle, with the first error, which it clears.
func (c *Context) Wait() (err error) {
	for _, e := range c.executors() {
		if failure := e.Wait(context.Background()); failure != nil {
			e.Clear()
			err = cmp.Or(err, failure)
		}
	}
	return cmp.Or(err, c.Engine.Sync(context.Background()))
}

// AddDevice adds a custom device, as engine.Context.AddDevice does.
func (c *Context) AddDevice(d device.Device) error {
	c.hasCustom.Store(true)
	return c.Engine.AddDevice(d)
}

// Devices describes the CPUs of c and of its cluster. Custom devices are left out, as they are by TensorFlow.
func (c *Context) Devices() (all []*pb.DeviceAttributes) {
	const memory = 256 << 20 // What TensorFlow says of any CPU.
	for _, name := range c.Engine.Devices() {
		_, d, err := c.Engine.Device(name)
		if far, ok := d.(*remote.Device); ok {
			all = append(all, far.Attributes())
		} else if d == nil && err == nil {
			incarnation := c.incarnation + uint64(len(all))
			all = append(all, &pb.DeviceAttributes{Name: name, DeviceType: "CPU", MemoryLimit: memory, Incarnation: incarnation})
		}
	}
	return all
}

// Copy returns a copy of h on a device.
func (c *Context) Copy(t *Thread, h *engine.Handle, to string) (*engine.Handle, error) {
	s, waits := c.scope(t, to, []*engine.Handle{h})
	copied := []*engine.Handle{s.Copy(h)}
	if err := cmp.Or(copied[0].Fault(), c.settle(waits, s, copied)); err != nil {
		return nil, err
	}
	return copied[0], nil
}

// Pack joins handles, as engine.Scope.Pack does.
func (c *Context) Pack(parts []*engine.Handle) (*engine.Handle, error) {
	packed := c.defaults.scope.Pack(parts)
	return packed, packed.Fault()
}

// DeviceOf returns the full name of the device that h lies on or is bound for, without waiting. task is what
// Context.Task gave when h was made.
func DeviceOf(h *engine.Handle, task string) string {
	name := h.Whereabouts()
	if h.Parts() != nil {
		name = h.Device()
	}
	name = cmp.Or(name, engine.FirstCPU)
	if index, local := strings.CutPrefix(name, strings.TrimSuffix(engine.FirstCPU, "0")); local && task != "" {
		return task + "/device:CPU:" + index
	}
	return name
}

// StartStep begins a step. Steps nest.
func (c *Context) StartStep() {
	c.stepMu.Lock()
	defer c.stepMu.Unlock()
	c.steps++
}

// EndStep ends a step. At the end of the outermost, the stacks and tensor arrays that were made in it are destroyed.
func (c *Context) EndStep() {
	var ended []*engine.Handle
	c.stepMu.Lock()
	if c.steps = max(c.steps-1, 0); c.steps == 0 {
		ended, c.ofSteps = c.ofSteps, nil
	}
	c.stepMu.Unlock()
	if len(ended) == 0 {
		return
	}
	for _, e := range c.executors() {
		_ = e.Wait(context.Background()) // An executor keeps its error for whoever asks.
	}
	for _, h := range ended {
		if t, err := h.Tensor(); err == nil {
			if r, ok := t.Boxed().(resource.Resetter); ok {
				r.Reset()
			}
		}
	}
}

// noteResource looks at the first result of an op, which is a resource.
func (c *Context) noteResource(op string, h *engine.Handle) {
	c.stepMu.Lock()
	defer c.stepMu.Unlock()
	if c.steps > 0 && !h.Counted() && (strings.HasPrefix(op, "Stack") || strings.HasPrefix(op, "TensorArray")) {
		c.ofSteps = append(c.ofSteps, h)
	}
}
