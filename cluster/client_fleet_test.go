package cluster

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/internal/nettest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

var python = flag.String("tensorflow", "", "a Python that has TensorFlow, to try the client on its workers too")

const (
	worker0 = "/job:worker/replica:0/task:0/device:CPU:0"
	worker1 = "/job:worker/replica:0/task:1/device:CPU:0"
	worker2 = "/job:worker/replica:0/task:2/device:CPU:0"
)

// fleet is three workers, each of which is running, or else has its port held by a listener that never answers.
type fleet struct {
	testing.TB
	addresses []string
	holders   [3]net.Listener
	running   [3]bool
	launcher
}

type launcher interface {
	launch(index int)
	halt(index int)
}

func newFleet(tb testing.TB, newLauncher func(f *fleet) launcher) *fleet {
	f := &fleet{TB: tb}
	for i := range f.holders {
		f.holders[i] = nettest.Listen(tb)
		f.addresses = append(f.addresses, f.holders[i].Addr().String())
	}
	f.launcher = newLauncher(f)
	tb.Cleanup(func() {
		for i, running := range f.running {
			if running {
				f.halt(i)
			} else {
				f.check(f.holders[i].Close())
			}
		}
	})
	return f
}

func (f *fleet) check(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) hold(i int) {
	var err error
	f.holders[i], err = net.Listen("tcp", f.addresses[i])
	f.check(err)
}

func (f *fleet) start(i int) {
	if !f.running[i] {
		f.check(f.holders[i].Close())
		f.launch(i)
		f.running[i] = true
	}
}

// kill leaves the port refusing connections until the test calls hold, which it must.
func (f *fleet) kill(i int) {
	f.halt(i)
	f.running[i] = false
}

// stop is kill for a task that is to fall silent.
func (f *fleet) stop(i int) {
	if f.running[i] {
		f.kill(i)
		f.hold(i)
	}
}

// first returns a cluster of the first n workers.
func (f *fleet) first(n int) Spec { return Spec{"worker": f.addresses[:n]} }

// attached is a client of the first two workers.
type attached struct {
	*eager.Scope
	*Client
	context *eager.Context
	w0, w1  *eager.Scope
}

func (f *fleet) connect(tb testing.TB, options ...ClientOption) attached {
	f.start(0)
	f.start(1)
	c := eager.NewContext(eager.Config{})
	client, err := Connect(tb.Context(), c, Config{Cluster: f.first(2)}, options...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { statustest.Want(tb, client.Close(), status.OK) })
	s := c.NewScope(tb.Context())
	return attached{s, client, c, s.On("/job:worker/task:0"), s.On("/job:worker/task:1")}
}

// inProcess runs Tenon's workers.
type inProcess struct {
	*fleet
	servers [3]*Server
}

func tenonWorkers(f *fleet) launcher { return &inProcess{fleet: f} }

func (p *inProcess) launch(i int) {
	var err error
	p.servers[i], err = NewServer(Config{Cluster: p.first(3), Job: "worker", Task: i})
	p.check(err)
}

func (p *inProcess) halt(i int) { p.check(p.servers[i].Close()) }

// scripted has tools/interop/workers.py run TensorFlow's workers.
type scripted func(verb string, index int)

func (order scripted) launch(i int) { order("start", i) }
func (order scripted) halt(i int)   { order("kill", i) }

func tensorFlowWorkers(f *fleet) launcher {
	script := exec.Command(*python, append([]string{"../tools/interop/workers.py"}, f.addresses...)...)
	var log strings.Builder // TensorFlow tells of every context.
	script.Stderr = &log
	orders, err := script.StdinPipe()
	f.check(err)
	answers, err := script.StdoutPipe()
	f.check(err)
	f.check(script.Start())
	f.Cleanup(func() {
		f.check(orders.Close())
		if err := script.Wait(); err != nil || f.Failed() {
			f.Errorf("the workers ended with %v, and wrote:\n%s", err, &log)
		}
	})
	lines := bufio.NewReader(answers)
	return scripted(func(verb string, index int) {
		fmt.Fprintln(orders, verb, index)
		_, err := lines.ReadString('\n')
		f.check(err)
	})
}

// mixture has a launcher for each worker.
type mixture [3]launcher

func (m mixture) launch(i int) { m[i].launch(i) }
func (m mixture) halt(i int)   { m[i].halt(i) }

// mixedWorkers returns a launcher under which the worker of one index is TensorFlow's.
func mixedWorkers(index int) func(f *fleet) launcher {
	return func(f *fleet) launcher {
		ours := tenonWorkers(f)
		m := mixture{ours, ours, ours}
		m[index] = tensorFlowWorkers(f)
		return m
	}
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// wantOn checks a handle's device, and its value.
func wantOn(t *testing.T, device string, got *eager.Handle, want eager.Operand) {
	t.Helper()
	if eagertest.Close(t, got, want, 1e-5); got.Device() != device {
		t.Errorf("the result is on %q, want %s", got.Device(), device)
	}
}

// unary traces a function of one argument and one result, and returns a way to call it.
func unary(body func(s *eager.Scope, x *eager.Handle) *eager.Handle) func(*eager.Scope, eager.Operand) *eager.Handle {
	f := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle { return []*eager.Handle{body(s, in[0])} })
	return func(s *eager.Scope, x eager.Operand) *eager.Handle {
		out, err := f.Call(s, x)
		if err != nil {
			return eager.Poison(err)
		}
		return out[0]
	}
}
