package main

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-ml/tenon/cluster"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/nettest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
)

func TestWorkerHasTheLimitsOfItsFlag(t *testing.T) {
	listener := nettest.Listen(t)
	address := listener.Addr().String()
	noFault(t, listener.Close())
	ctx, stop := context.WithCancel(t.Context())
	var worker sync.WaitGroup
	defer worker.Wait()
	defer stop()
	worker.Go(func() {
		defer stop()
		r := invoke(ctx, nil, "worker", "--cluster", `{"worker": ["`+address+`"]}`, "--limit", "memory=1MiB,nodes=20")
		if r.status != 0 {
			t.Errorf("got %+v", r)
		}
	})
	c := eager.NewContext(eager.Config{})
	client, err := cluster.Connect(ctx, c, cluster.Config{Cluster: cluster.Spec{"worker": {address}}})
	noFault(t, err)
	defer client.Close() //nolint:errcheck // The work is done.
	s := c.NewScope(ctx).On("/job:worker")
	statustest.Want(t, op.Fill(s, float32(1), 1<<10).Err(), status.OK)
	statustest.Want(t, op.Fill(s, float32(1), 1<<20).Err(), status.ResourceExhausted, "memory limit is 1 MiB")
	_, err = eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		x := in[0]
		for range 20 {
			x = op.Neg(s, x)
		}
		return []*eager.Handle{x}
	}).Call(s, float32(1))
	statustest.Want(t, err, status.ResourceExhausted, "20 nodes")
	fail(t, exitUsage, []string{"worker", "--limit", "time=1"}, `flag: want memory=SIZE`)
}

func TestWorkerFindsItsTask(t *testing.T) {
	const spec = `{"ps": ["127.0.0.1:0"], "worker": ["127.0.0.1:0", "127.0.0.1:0"]}`
	t.Setenv("TF_CONFIG", `{"cluster": `+spec+`, "task": {"type": "worker", "index": 1}}`)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for want, args := range map[string][]string{
		"/job:worker/replica:0/task:1": nil,
		"/job:worker/replica:0/task:0": {"--task", "0"},
		"/job:ps/replica:0/task:0":     {"--job", "ps"},
		"/job:lone/replica:0/task:0":   {"--cluster", `{"lone": ["127.0.0.1:0"]}`},
		"folders=[]":                   {"--allow-files", "", "--listen", "127.0.0.1:0"},
	} {
		r := invoke(stopped, strings.NewReader(""), append([]string{"worker"}, args...)...)
		if r.status != 0 {
			t.Errorf("%q: got %+v", args, r)
		}
		mustContain(t, r.stderr, want, "address=127.0.0.1:", "draining")
	}

	t.Setenv("TF_CONFIG", "")
	fail(t, exitUsage, []string{"worker"}, "--cluster", "TF_CONFIG")
	fail(t, exitUsage, []string{"worker", "--cluster", spec, "--tls-cert", "a"}, "tls-key")
	fail(t, exitFailure, []string{"worker", "--cluster", "worker|a:1"}, "INVALID_ARGUMENT: --cluster: want JSON")
	fail(t, exitFailure, []string{"worker", "--cluster", spec}, "--job")
	fail(t, exitFailure, []string{"worker", "--cluster", spec, "--job", "worker"}, "--task")
	fail(t, exitFailure, []string{"worker", "--cluster", spec, "--job", "ps", "--task", "1"}, "no task 1")
}
