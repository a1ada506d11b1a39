package custom

import (
	"runtime"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/resource"
)

// container holds the instances among a session's resources. No graph can name it, since it isn't UTF-8.
const container = "\xffkernels"

// instance is what a kernel's Create has made for one node.
type instance struct {
	creating sync.Mutex // Makes the other first runs wait.

	mu      sync.Mutex
	run     Func // Nil until it is created, and after it is destroyed.
	destroy func()
	running int
	ended   bool
}

// lasting returns a function that runs the node's instance among the resources of each call. So one instance serves all
// the plans that have the node.
func lasting(k *Kernel, n *ops.Node) Func {
	name := sync.OnceValue(func() resource.Name {
		// What fails to be encoded has text that isn't UTF-8, and is encoded all the same.
		attrs, _ := proto.MarshalOptions{Deterministic: true}.Marshal(&pb.NameAttrList{Attr: n.Attrs()})
		return resource.Name{Container: container, Shared: n.Op() + "\x00" + n.Name + "\x00" + string(attrs)}
	})
	return func(c *ops.Call, deliver func([]*dense.Tensor) error) error {
		manager := c.Env.Resources
		if manager == nil {
			manager = new(resource.Manager)
			defer manager.Close()
		}
		i, err := resource.Find(manager, name(), func() *instance {
			i := new(instance)
			runtime.AddCleanup(manager, (*instance).Destroy, i)
			return i
		})
		if err != nil {
			return err
		}
		defer i.leave()
		run, err := i.enter(k, n)
		if err != nil {
			return err
		}
		return run(c, deliver)
	}
}

// enter returns the function to run, which stays valid until leave.
func (i *instance) enter(k *Kernel, n *ops.Node) (Func, error) {
	i.creating.Lock()
	defer i.creating.Unlock()
	i.mu.Lock()
	i.running++
	run := i.run
	i.mu.Unlock()
	if run != nil {
		return run, nil
	}
	own := *n // A getter may record a fault in it.
	run, destroy, err := k.Create(&own)
	if err != nil {
		return nil, err
	}
	if run == nil {
		return nil, noFunction()
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.run, i.destroy = run, destroy
	return run, nil
}

func (i *instance) leave() { i.update(func() { i.running-- }) }

// Destroy implements resource.Destroyer. If the instance is running, the last run to end destroys it.
func (i *instance) Destroy() { i.update(func() { i.ended = true }) }

func (i *instance) update(change func()) {
	var destroy func()
	i.mu.Lock()
	if change(); i.ended && i.running == 0 {
		destroy, i.destroy, i.run = i.destroy, nil, nil
	}
	i.mu.Unlock()
	if destroy != nil {
		_ = shielded("kernel's destructor", func() error { destroy(); return nil }) // There is no caller to tell.
	}
}
