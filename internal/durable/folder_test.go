package durable_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/durable/durabletest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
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

func TestNamesThatDifferInCaseTakeTurns(t *testing.T) {
	dir := t.TempDir()
	_, release, err := durable.Claim(t.Context(), filepath.Join(dir, "Model"))
	statustest.Want(t, err, status.OK)
	defer release()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, _, err = durable.Claim(ctx, filepath.Join(dir, "model"))
	statustest.Want(t, err, status.DeadlineExceeded)
}

func TestNewFoldersAreSyncedIntoTheirParents(t *testing.T) {
	dir := t.TempDir()
	var synced []string
	disk := durable.Disk{Before: func(change, name string) error {
		if change == "sync" {
			synced = append(synced, name)
		}
		return nil
	}}
	for range 2 {
		statustest.Want(t, disk.MakeFolder(filepath.Join(dir, "a", "b")), status.OK)
	}
	if want := []string{filepath.Join(dir, "a"), dir}; !slices.Equal(synced, want) {
		t.Errorf("got %q, want %q", synced, want)
	}
}
