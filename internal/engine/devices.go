package engine

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/status"
)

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
