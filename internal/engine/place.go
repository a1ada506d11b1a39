package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

const (
	localProcess = "/job:localhost/replica:0/task:0"
	// FirstCPU is the device of a handle that has been put nowhere else.
	FirstCPU = localProcess + "/device:CPU:0"
	// Composite is the device of a packed handle whose parts lie on several.
	Composite = localProcess + "/device:COMPOSITE:0"
)

// place is a device as a context knows it: one of its own CPUs, or one that was added.
type place struct {
	context *Context
	name    device.Name
	text    string
	// label is the name that other processes know it by, which for a CPU changes when the context joins a cluster.
	label atomic.Pointer[label]

	device  device.Device // Nil for a CPU.
	removed atomic.Bool

	resources *resource.Manager // A CPU's.
	state     *state            // That of a CPU's handles, and nil for the first.
}

type label struct {
	name device.Name
	text string
}

func (c *Context) newPlace(name device.Name) *place {
	p := &place{context: c, name: name, text: name.String()}
	p.label.Store(&label{name, p.text})
	return p
}

func (c *Context) addCPUs(count int) {
	for i := range max(count, 1) {
		name, _ := device.ParseName(fmt.Sprintf("%s/device:CPU:%d", localProcess, i))
		p := c.newPlace(name)
		if p.resources = c.config.Env.Resources; i > 0 {
			p.resources, p.state = new(resource.Manager), &state{place: p}
		}
		c.cpus = append(c.cpus, p)
	}
	c.setPlaces(c.cpus)
}

// setPlaces publishes a list, whose new address tells scopes to look their devices up again.
func (c *Context) setPlaces(places []*place) { c.places.Store(&places) }

func (p *place) local() bool { return p.device == nil }

func (p *place) sharesMemory(q *place) bool { return p == q || p.local() && q.local() }

// unlessFirst returns p as handles hold it, which for the first CPU is nil.
func (p *place) unlessFirst() *place {
	if p.local() && p.state == nil {
		return nil
	}
	return p
}

func (p *place) remote() bool {
	_, ok := p.device.(device.Remote)
	return ok
}

func (p *place) answersTo(name device.Name) bool {
	return name.Matches(p.name) || name.Matches(p.label.Load().name)
}

// config returns what a CPU's functions run in.
func (p *place) config() plan.Config {
	config := p.context.config
	config.Env.Resources, config.Env.Device = p.resources, p.label.Load().text
	return config
}

// gone returns an error if the device has been removed.
func (p *place) gone() error {
	if p.removed.Load() {
		return ops.Invalidf("the device %s has been removed from its context", p.text)
	}
	return nil
}

// find returns the first device that matches a name, or nil.
func (c *Context) find(name device.Name) *place {
	for _, p := range *c.places.Load() {
		if p.answersTo(name) {
			return p
		}
	}
	return nil
}

func (c *Context) lookUp(text string) (*place, error) {
	name, err := device.ParseName(text)
	if err != nil {
		return nil, err
	}
	if p := c.find(name); p != nil {
		return p, nil
	}
	return nil, c.errNoDevice(name)
}

func (c *Context) errNoDevice(name device.Name) error {
	const most = 8
	names := c.Devices()
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return ops.Invalidf("there is no device %s; the context has %v", name, names)
}

// Devices returns the full names of the context's CPUs, and then of the devices that were added, in that order.
func (c *Context) Devices() []string {
	var names []string
	for _, p := range *c.places.Load() {
		names = append(names, p.label.Load().text)
	}
	return names
}

// Device returns the full name of the first device that matches a name, and the device itself unless it is a CPU.
func (c *Context) Device(name string) (full string, d device.Device, err error) {
	p, err := c.lookUp(name)
	if err != nil {
		return "", nil, err
	}
	return p.label.Load().text, p.device, nil
}

// DeviceConfig is Config for the CPU of a name.
func (c *Context) DeviceConfig(name string) (plan.Config, error) {
	p, err := c.lookUp(name)
	if err != nil {
		return plan.Config{}, err
	}
	if !p.local() {
		return plan.Config{}, ops.Invalidf("%s is not a CPU of this process", p.text)
	}
	return p.config(), nil
}

// SetProcess gives the CPUs the job, replica and task of a name, as a member of a cluster has. They still answer to
// their local names, and Handle.Device gives those. The zero name undoes it.
func (c *Context) SetProcess(process device.Name) {
	c.placesMu.Lock()
	defer c.placesMu.Unlock()
	for _, p := range c.cpus {
		name := p.name.Merge(process.Process())
		p.label.Store(&label{name, name.String()})
	}
	c.setPlaces(*c.places.Load())
}

// SetSoftPlacement says whether an op that asks for an absent device runs on a CPU.
func (c *Context) SetSoftPlacement(soft bool) { c.soft.Store(soft) }

// AddDevice takes over a device. If that is an io.Closer it is closed once: on removal, with c, or now on failure.
func (c *Context) AddDevice(d device.Device) error {
	if d == nil {
		return ops.Invalidf("the device is nil")
	}
	err := c.add(d, d.Name())
	if err != nil {
		_ = closeDevice(d) // The refusal says more.
	}
	return err
}

func (c *Context) add(d device.Device, text string) error {
	name, err := device.ParseName(text)
	if err != nil {
		return err
	}
	c.placesMu.Lock()
	defer c.placesMu.Unlock()
	switch {
	case !name.Full():
		return ops.Invalidf("a device needs a full name, such as %s/device:CUSTOM:0, and has %q", localProcess, text)
	case c.closed:
		return status.Errorf(status.FailedPrecondition, "the device %s can't be added to a closed context", name)
	case c.find(name) != nil:
		return status.Errorf(status.AlreadyExists, "the context has a device %s already", name)
	}
	p := c.newPlace(name)
	p.device = d
	c.setPlaces(append(slices.Clip(*c.places.Load()), p))
	return nil
}

// RemoveDevice takes away, and closes, the added device of a full name. Ops on it and on its values are then
// INVALID_ARGUMENT, even if another device is given the name.
func (c *Context) RemoveDevice(text string) error {
	name, err := device.ParseName(text)
	if err != nil {
		return err
	}
	removed := c.remove(func(p *place) bool { return p.name == name })
	if len(removed) == 0 {
		return ops.Invalidf("no device with the full name %q has been added to the context", text)
	}
	return closeDevice(removed[0].device)
}

func (c *Context) remove(chosen func(p *place) bool) (removed []*place) {
	c.placesMu.Lock()
	defer c.placesMu.Unlock()
	var kept []*place
	for _, p := range *c.places.Load() {
		if p.local() || !chosen(p) {
			kept = append(kept, p)
			continue
		}
		p.removed.Store(true)
		removed = append(removed, p)
	}
	c.setPlaces(kept)
	return removed
}

// Close removes all devices that were added, the last first, since it may be built on the others.
func (c *Context) Close() (err error) {
	c.placesMu.Lock()
	c.closed = true
	c.placesMu.Unlock()
	for _, p := range slices.Backward(c.remove(func(*place) bool { return true })) {
		err = cmp.Or(err, closeDevice(p.device))
	}
	for _, cpu := range c.cpus {
		if cpu.resources != c.shared {
			cpu.resources.Close()
		}
	}
	return err
}

func closeDevice(d device.Device) error {
	if closer, ok := d.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// Sync waits for the work that the devices have accepted, and returns the first failure, once.
func (c *Context) Sync(ctx context.Context) (err error) {
	for _, p := range slices.Backward(*c.places.Load()) {
		if syncer, ok := p.device.(device.Syncer); ok {
			err = cmp.Or(err, syncer.Sync(ctx))
		}
	}
	return err
}
