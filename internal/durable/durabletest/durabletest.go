// Package durabletest cuts saves short in every way, for tests that they are atomic.
package durabletest

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/durable"
)

// Faulty returns a disk whose change number at fails, and a function that tells whether that was reached. After
// a crash all later changes fail too, as if the program were gone. Changes of the lacking kinds always do.
func Faulty(at int, crash bool, lacking ...string) (disk durable.Disk, reached func() bool) {
	count := 0
	return durable.Disk{Before: func(change, name string) error {
		if slices.Contains(lacking, change) {
			return errors.ErrUnsupported
		}
		if count++; count-1 == at || crash && count > at {
			return fmt.Errorf("%s %s: the disk has failed", change, name)
		}
		return nil
	}}, func() bool { return count > at }
}

// Sweep has save replace version 1 by version 2 in a new folder, with a fault at each change in turn, and then
// with another on the way to version 3. load returns the version that is there, and fails the test unless it is whole.
func Sweep(t *testing.T, save func(d durable.Disk, dir string, version int) error, load func(dir string) int,
	lacking ...string,
) {
	t.Helper()
	for _, crash := range []bool{false, true} {
		for at, more := 0, true; more; at++ {
			dir, have := t.TempDir(), 1
			if err := save(durable.Disk{}, dir, have); err != nil {
				t.Fatal(err)
			}
			for i, when := range []int{at, at / 2, -1} {
				disk, reached := Faulty(when, crash && when >= 0, lacking...)
				version := i + 2
				err := save(disk, dir, version)
				got := load(dir)
				if got != version && (err == nil || got != have) || err != nil && (when < 0 || !reached()) {
					t.Fatalf("fault at %d (crash: %v): saving %d over %d gave %v, and left %d", when, crash, version,
						have, err, got)
				}
				if have = got; i == 0 {
					more = reached()
				}
			}
		}
	}
}

// Kill runs the present test again in a child process, which saves one version after another, and kills that, several
// times over. load returns the version that is there, and fails the test unless it is whole.
func Kill(t *testing.T, save func(dir string, version int) error, load func(dir string) int) {
	t.Helper()
	const variable = "TENON_TEST_SAVE_IN"
	for dir, version := os.Getenv(variable), 1; dir != ""; version++ {
		if err := save(dir, version); err != nil {
			t.Fatal(err)
		}
		fmt.Println(version) // Once the parent is gone, this ends the child.
	}
	dir := t.TempDir()
	for round := range 12 {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(child.Environ(), variable+"="+dir)
		pipe, err := child.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		lines, finished := bufio.NewScanner(pipe), 0
		for lines.Scan() {
			if finished++; lines.Text() != fmt.Sprint(finished) {
				t.Errorf("the child says: %s", lines.Text())
			}
			if finished == 1 {
				time.Sleep(time.Duration(round*round) * 100 * time.Microsecond) // Any moment will do.
				_ = child.Process.Kill()                                        // If it has ended, it has said why.
			}
		}
		_ = child.Wait() // It was killed.
		if got := load(dir); finished == 0 || got != finished && got != finished+1 {
			t.Fatalf("the child finished %d saves, and left version %d", finished, got)
		}
	}
}
