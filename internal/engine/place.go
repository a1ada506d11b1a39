package engine

import (
	"fmt"
	"sync/atomic"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/resource"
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
