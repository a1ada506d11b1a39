package hostfs_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/hostfs"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestRenameOutlastsABriefReader(t *testing.T) {
	dir := t.TempDir()
	from, to := filepath.Join(dir, "new"), filepath.Join(dir, "old")
	for _, name := range []string{from, to} {
		statustest.Want(t, os.WriteFile(name, []byte(name), 0o600), status.OK)
	}
	reader, err := os.Open(to)
	statustest.Want(t, err, status.OK)
	time.AfterFunc(5*time.Millisecond, func() { _ = reader.Close() })
	statustest.Want(t, hostfs.Rename(from, to), status.OK)
	statustest.Want(t, hostfs.SyncFolder(dir), status.OK)
	if got, err := os.ReadFile(to); string(got) != from {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheSystemsErrorsHaveTheSameCodesEverywhere(t *testing.T) {
	dir := t.TempDir()
	inner := filepath.Join(dir, "a", "b")
	statustest.Want(t, os.Mkdir(inner, 0o700), status.NotFound)
	statustest.Want(t, hostfs.Rename(inner, filepath.Join(dir, "c")), status.NotFound)
	statustest.Want(t, os.MkdirAll(inner, 0o700), status.OK)
	statustest.Want(t, os.Mkdir(inner, 0o700), status.AlreadyExists)
	statustest.Want(t, os.Remove(filepath.Dir(inner)), status.FailedPrecondition)
}
