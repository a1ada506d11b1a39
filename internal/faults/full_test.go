//go:build linux || darwin

package faults

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

var smallDisk = flag.String("disk", "", "the folder of a file system of a few megabytes, which a test may fill")

// squeeze lets saves write only so many bytes, until undo is called.
func squeeze(room int) (refusal status.Code, undo func()) {
	if *smallDisk == "" { // The limit on a file's size needs no privilege, and cuts a write short in the same way.
		var usual syscall.Rlimit
		must(0, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
		must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(room), Max: usual.Max}))
		return status.OutOfRange, func() { must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }
	}
	ballast := filepath.Join(*smallDisk, "ballast")
	if os.WriteFile(ballast, make([]byte, 16<<20), 0o600) == nil {
		panic("the disk is too large to fill")
	}
	must(0, os.Truncate(ballast, must(os.Stat(ballast)).Size()-int64(room)))
	return status.ResourceExhausted, func() { must(0, os.Remove(ballast)) }
}

func TestAFullDiskLosesNothing(t *testing.T) {
	if flag.Lookup("test.testlogfile").Value.String() != "" { // The go command's log must not come under the limit.
		child := exec.Command(os.Args[0], append(os.Args[1:], "-test.testlogfile=", "-test.run=^"+t.Name()+"$")...)
		out, err := child.CombinedOutput()
		t.Logf("%s", out)
		statustest.Want(t, err, status.OK)
		return
	}
	for name, k := range keepings {
		t.Run(name, func(t *testing.T) {
			watchLeaks(t)
			dir := must(os.MkdirTemp(*smallDisk, name))
			defer os.RemoveAll(dir) //nolint:errcheck // A later test would find less room, and nothing else.
			const weights = 3 * 4 * width * width
			s, rng, refused, rounds := newShelf(t, k, dir), random(0), 0, 8**scale
			for round := range rounds {
				// Every other limit is near the end of the weights, where the index and the graph come.
				refusal, undo := squeeze([]int{rng.IntN(weights), weights - 4096 + rng.IntN(8*4096)}[round%2])
				err := s.replace(t.Context())
				if undo(); err != nil {
					refused++
					statustest.Want(t, err, refusal)
				}
				if err != nil && *smallDisk == "" {
					s.wantTidy()
				}
			}
			statustest.Want(t, s.replace(t.Context()), status.OK)
			s.wantTidy()
			if t.Logf("%d of %d saves found no room", refused, rounds); refused == 0 {
				t.Error("the disk was never full")
			}
		})
	}
}
