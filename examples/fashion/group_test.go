package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/nettest"
	"github.com/tenon-ml/tenon/internal/objects/objectstest"
)

// member is what the test's own program does when it is started as a process of a group.
type member struct {
	Data, Out string
	// Steps is how many it takes before it is killed or interrupted, if either is set.
	Steps           int
	Kill, Interrupt bool
}

const memberVariable = "FASHION_TEST_MEMBER"

func (m member) options() options {
	return options{data: m.Data, out: m.Out, epochs: 4, batch: 4, validation: 2, seed: 1}
}

// stepCounter is a context that learns of each step by being asked whether it has ended.
type stepCounter struct {
	context.Context
	member
}

func (c *stepCounter) Err() error {
	switch c.Steps--; {
	case c.Steps < 0 && c.Kill:
		must(0, must(os.FindProcess(os.Getpid())).Kill())
		select {}
	case c.Steps < 0 && c.Interrupt:
		return context.Canceled
	}
	return nil
}

func TestMain(m *testing.M) {
	text := os.Getenv(memberVariable)
	if text == "" {
		must(0, os.Unsetenv("TF_CONFIG"))
		os.Exit(objectstest.Run(m))
	}
	ctx := &stepCounter{Context: context.Background()}
	must(0, json.Unmarshal([]byte(text), &ctx.member))
	if err := run(ctx, ctx.options(), os.Stdout); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func freeAddresses(t *testing.T, n int) (addresses []string) {
	for range n {
		l := nettest.Listen(t)
		defer func() { must(0, l.Close()) }()
		addresses = append(addresses, l.Addr().String())
	}
	return addresses
}

// launch runs a process for each member, and returns what each has printed, and how it has ended.
func launch(t *testing.T, members ...member) (said []string, errs []error) {
	workers, outputs := must(json.Marshal(freeAddresses(t, len(members)))), make([]strings.Builder, len(members))
	var processes []*exec.Cmd
	for i, m := range members {
		p := exec.CommandContext(t.Context(), must(os.Executable()))
		p.Env = append(os.Environ(), memberVariable+"="+string(must(json.Marshal(m))), "GORACE=atexit_sleep_ms=0",
			fmt.Sprintf(`TF_CONFIG={"cluster": {"worker": %s}, "task": {"type": "worker", "index": %d}}`, workers, i))
		p.Stdout, p.Stderr = &outputs[i], &outputs[i]
		must(0, p.Start())
		processes = append(processes, p)
	}
	for i, p := range processes {
		errs = append(errs, p.Wait())
		said = append(said, outputs[i].String())
	}
	return said, errs
}

// members share no folder for their output.
func members(t *testing.T, data string, n int) (all []member) {
	for range n {
		all = append(all, member{Data: data, Out: t.TempDir()})
	}
	return all
}

func finish(t *testing.T, all []member) (said []string) {
	t.Helper()
	said, errs := launch(t, all...)
	if err := errors.Join(errs...); err != nil {
		t.Fatalf("%v:\n%s", err, strings.Join(said, "\n"))
	}
	return said
}

// losses returns those of training and of validation, from the first event file.
func losses(out string) (all []float64) {
	events := must(os.ReadFile(must(filepath.Glob(filepath.Join(out, "logs", "*")))[0]))
	for _, after := range bytes.Split(events, []byte("/loss\x15"))[1:] {
		all = append(all, float64(math.Float32frombits(binary.LittleEndian.Uint32(after))))
	}
	return all
}

func TestProcessesTrainAsOne(t *testing.T) {
	const count = 10 // Two steps, and the images for validation.
	data, set, random := t.TempDir(), stripes(count), rand.New(rand.NewPCG(1, 2))
	for i := range set.pixels {
		set.pixels[i] = set.pixels[i]/2 + uint8(random.IntN(128))
	}
	for _, part := range []string{"train", "t10k"} {
		writePart(data, part, idx(set.pixels, count, side, side), idx(set.labels, count))
	}
	alone, two, four := members(t, data, 1)[0], members(t, data, 2), members(t, data, 4)
	must(0, run(t.Context(), alone.options(), io.Discard))
	want := losses(alone.Out)
	for _, group := range [][]member{two, four} {
		finish(t, group)
		got, largest := losses(group[0].Out), 0.0
		for i := range want {
			largest = max(largest, math.Abs(got[i]-want[i]))
		}
		t.Logf("on %d processes, the losses differ by at most %.2g", len(group), largest)
		if len(want) != 8 || !(largest < 1e-4) {
			t.Errorf("on %d processes, got the losses %v, want %v", len(group), got, want)
		}
	}

	t.Run("after a kill and an interruption", func(t *testing.T) {
		group := members(t, data, 2)
		group[1].Steps, group[1].Kill = 3, true
		said, errs := launch(t, group...)
		if errs[0] == nil || errs[1] == nil || !strings.Contains(said[0], "UNAVAILABLE") {
			t.Fatalf("want the survivor to fail, got %v and:\n%s", errs, said[0])
		}
		group[1].Steps, group[1].Kill, group[1].Interrupt = 3, false, true
		said, _ = launch(t, group...)
		said = append(said, finish(t, []member{group[0], members(t, data, 1)[0]})...)
		for i, want := range []string{"after 2 of 8 steps", "stopped after 5", "after 5 of 8 steps", "after 5 of 8"} {
			if !strings.Contains(said[i], want) {
				t.Errorf("want %q in:\n%s", want, said[i])
			}
		}
		if !bytes.Equal(stored(t, group[0].Out), stored(t, two[0].Out)) {
			t.Error("the checkpoint differs from that of a run that never stopped")
		}
	})

	t.Run("with a batch that can't be shared", func(t *testing.T) {
		said, _ := launch(t, members(t, data, 3)...)
		if all := strings.Join(said, ""); strings.Count(all, "3 processes can share") != 3 {
			t.Errorf("want each to complain, got:\n%s", all)
		}
	})
}
