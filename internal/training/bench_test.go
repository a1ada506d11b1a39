package training

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
)

var (
	python        = flag.String("python", "", "a Python with TensorFlow, for BenchmarkStep to take turns with")
	libtensorflow = flag.String("libtensorflow", "",
		"the folder with libtensorflow's include and lib, for BenchmarkAdd")
)

const root = "../.."

// rival does some work so many times, and returns the nanoseconds of one time in each of the ways that it has.
type rival func(count int) []float64

// start returns a rival that is a program, which answers each count on a line with a line of times.
func start(b *testing.B, command *exec.Cmd) rival {
	command.Dir, command.Stderr = root, os.Stderr
	questions, answers := must(command.StdinPipe()), bufio.NewScanner(must(command.StdoutPipe()))
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _, _ = questions.Close(), command.Wait() })
	return func(count int) (times []float64) {
		if must(io.WriteString(questions, fmt.Sprintln(count))); !answers.Scan() {
			b.Fatalf("%v gave no answer", command)
		}
		for field := range strings.FieldsSeq(answers.Text()) {
			times = append(times, must(strconv.ParseFloat(field, 64)))
		}
		return times
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// race gives Tenon and the peers a turn each for every iteration. It reports the median turn of Tenon, and that of
// the peers' fastest way.
func race(b *testing.B, count int, tenon rival, peers ...rival) {
	rivals := append([]rival{tenon}, peers...)
	round := func() (times []float64) {
		for _, r := range rivals {
			times = append(times, r(count)...)
			time.Sleep(20 * time.Millisecond) // Its threads stop spinning.
		}
		return times
	}
	turns := make([][]float64, len(round())) // The first round traces and warms up.
	for b.Loop() {
		for way, t := range round() {
			turns[way] = append(turns[way], t)
		}
	}
	medians := make([]float64, len(turns))
	for way := range turns {
		medians[way] = median(turns[way])
	}
	b.ReportMetric(medians[0], "ns/op")
	if len(peers) > 0 {
		b.Logf("the peers' ways: %.0f ns", medians[1:])
		b.ReportMetric(slices.Min(medians[1:]), "peer-ns/op")
		b.ReportMetric(slices.Min(medians[1:])/medians[0], "times-as-fast")
	}
}

var realistic = []struct {
	name  string
	sizes []int
	steps int // In a turn.
}{
	{"mlp", []int{128, 784, 512, 256}, 32},
	{"cnn", []int{64, 28, 32, 128}, 7},
	{"transformer", []int{16, 64, 1000, 128, 4}, 7},
}

// BenchmarkStep times a traced step of Adam. The ways of the peer are tf.function without and with oneDNN, each with
// Keras's Adam and with TensorFlow's fused kernel.
func BenchmarkStep(b *testing.B) {
	for _, c := range realistic {
		b.Run(c.name, func(b *testing.B) {
			var peers []rival
			for oneDNN := 0; oneDNN < 2 && *python != ""; oneDNN++ {
				command := exec.Command(*python, "-m", "tools.training.peer", c.name)
				for _, size := range c.sizes {
					command.Args = append(command.Args, strconv.Itoa(size))
				}
				command.Env = append(os.Environ(), "TF_CPP_MIN_LOG_LEVEL=3",
					fmt.Sprint("TF_ENABLE_ONEDNN_OPTS=", oneDNN))
				peers = append(peers, start(b, command))
			}
			s, random := eager.NewScope(b.Context()), rand.New(rand.NewPCG(1, 2))
			w := nn.NewWeights(s, 1)
			model := builders[c.name](w, c.sizes)
			step, batches := eager.Trace(model.step(s, w)), make([][]eager.Operand, 16)
			for i := range batches {
				batches[i] = model.batch(s, random)
			}
			race(b, c.steps, func(count int) []float64 {
				times := make([]float64, count)
				for i := range times {
					began := time.Now()
					train(b, s, step.Call, batches[i%len(batches)])
					times[i] = float64(time.Since(began))
				}
				return []float64{median(times)}
			}, peers...)
		})
	}
}

// BenchmarkAdd times the eager sum of two scalars.
func BenchmarkAdd(b *testing.B) {
	var peers []rival
	if *libtensorflow != "" {
		program, lib := filepath.Join(b.TempDir(), "eager_add"), filepath.Join(*libtensorflow, "lib")
		build := exec.Command("cc", "-O2", "-o", program, root+"/tools/training/eager_add.c",
			"-I", filepath.Join(*libtensorflow, "include"), "-L", lib, "-Wl,-rpath,"+lib, "-ltensorflow")
		if out, err := build.CombinedOutput(); err != nil {
			b.Fatalf("%v: %v\n%s", build, err, out)
		}
		peers = append(peers, start(b, exec.Command(program)))
	}
	s := eager.NewScope(b.Context())
	x := s.Handle(1.5)
	race(b, 100_000, func(count int) []float64 {
		began := time.Now()
		for range count {
			if err := op.Add(s, x, x).Err(); err != nil {
				b.Fatal(err)
			}
		}
		return []float64{float64(time.Since(began)) / float64(count)}
	}, peers...)
}
