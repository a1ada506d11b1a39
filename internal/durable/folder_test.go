package durable_test

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/durable/durabletest"
)

func TestAFaultAtAnyChangeLeavesOneFolderWhole(t *testing.T) {
	save := func(d durable.Disk, dir string, version int) error {
		return d.ReplaceFolder(filepath.Join(dir, "model"), func(folder string) error {
			fill := func(w io.Writer) error {
				_, err := io.WriteString(w, strconv.Itoa(version))
				return err
			}
			if err := d.WriteFile(filepath.Join(folder, "a"), fill); err != nil {
				return err
			}
			return d.WriteFile(filepath.Join(folder, "b"), fill)
		})
	}
	load := func(dir string) int {
		folder := durable.Current(filepath.Join(dir, "model"))
		a, _ := os.ReadFile(filepath.Join(folder, "a"))
		b, _ := os.ReadFile(filepath.Join(folder, "b"))
		version, err := strconv.Atoi(string(a))
		if err != nil || string(a) != string(b) {
			t.Fatalf("the folder has %q and %q", a, b)
		}
		return version
	}
	durabletest.Sweep(t, save, load)
	durabletest.Sweep(t, save, load, "exchange")
}
