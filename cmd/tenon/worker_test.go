package main

import (
	"context"
	"strings"
	"testing"
)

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
