package cluster

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

// commands runs Tenon's workers as processes of their own, as TensorFlow's are.
type commands struct {
	*fleet
	tenon     string
	processes [3]*exec.Cmd
}

func tenonProcesses(f *fleet) launcher {
	c := &commands{fleet: f, tenon: filepath.Join(f.TempDir(), "tenon")}
	f.check(exec.Command("go", "build", "-o", c.tenon, "../cmd/tenon").Run())
	return c
}

func (c *commands) launch(i int) {
	tasks, err := json.Marshal(c.first(3))
	c.check(err)
	c.processes[i] = exec.Command(c.tenon, "worker", "--job", "worker", "--task", strconv.Itoa(i),
		"--cluster", string(tasks))
	c.check(c.processes[i].Start())
}

func (c *commands) halt(i int) {
	c.check(c.processes[i].Process.Kill())
	_ = c.processes[i].Wait() // It says that the process was killed.
}

// BenchmarkClient times one client on Tenon's workers, and with the flag -tensorflow on TensorFlow's too.
func BenchmarkClient(b *testing.B) {
	b.Run("Tenon", func(b *testing.B) { benchmarkClient(b, tenonProcesses) })
	if *python != "" {
		b.Run("TensorFlow", func(b *testing.B) { benchmarkClient(b, tensorFlowWorkers) })
	}
}

func benchmarkClient(b *testing.B, workers func(*fleet) launcher) {
	const size = 64 << 20
	s := newFleet(b, workers).connect(b)
	one := op.Neg(s.w0, float32(-1))
	local := op.Cast(s.Scope, op.Range(s.Scope, int32(0), int32(size/4), int32(1)), tensor.Float32)
	remote := s.w0.Copy(local)
	measure := func(name string, bytes int64, run func() *eager.Handle) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(bytes)
			for b.Loop() {
				h := run()
				if err := h.Err(); err != nil { // This waits for the answer.
					b.Fatal(err)
				}
				(*engine.Handle)(h).Release() // Or the worker's memory would depend on when this process collects.
			}
		})
	}
	measure("op", 0, func() *eager.Handle { return op.Add(s.w0, one, one) })
	measure("op and fetch", 0, func() *eager.Handle { return s.Copy(op.Add(s.w0, one, one)) })
	measure("100 ops", 0, func() *eager.Handle {
		sum := one
		for range 100 {
			sum = op.Add(s.w0, sum, one)
		}
		return sum
	})
	measure("64 MB out", size, func() *eager.Handle { return s.w0.Copy(local) })
	measure("64 MB back", size, func() *eager.Handle { return s.Copy(remote) })
	measure("64 MB between workers", size, func() *eager.Handle { return s.w1.Copy(remote) })
}
