package vfs_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/internal/vfstest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

func Example() {
	ctx := context.Background()
	if err := vfs.WriteFile(ctx, "ram://models/digits/labels.txt", []byte("zero one two")); err != nil {
		fmt.Println(err)
	}
	text, err := fs.ReadFile(vfs.FS(ctx, "ram://models"), "digits/labels.txt")
	fmt.Println(string(text), err)
	_, err = vfs.Stat(ctx, "ram://models/letters")
	fmt.Println(err)
	// Output:
	// zero one two <nil>
	// NOT_FOUND: looking for ram://models/letters: there is no such file or folder
}

func TestLocal(t *testing.T)  { vfstest.Run(t, filepath.ToSlash(t.TempDir()), vfstest.Tree) }
func TestMemory(t *testing.T) { vfstest.Run(t, "ram://suite", vfstest.Store) }
func TestRemote(t *testing.T) { vfstest.Run(t, vfstest.NewRemote(t).Root, vfstest.Store) }

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSchemes(t *testing.T) {
	vfstest.NewRemote(t)
	for scheme, code := range map[string]status.Code{
		"": status.AlreadyExists, "file": status.AlreadyExists, "RAM": status.AlreadyExists,
		"remote1": status.AlreadyExists, "c": status.InvalidArgument, "gs://": status.InvalidArgument,
	} {
		statustest.Want(t, vfs.Register(scheme, vfs.NewMemory()), code)
	}
	statustest.Want(t, vfs.Register("empty", nil), status.InvalidArgument)
	for name, code := range map[string]status.Code{
		"none://a/b": status.Unimplemented, "file://host/a": status.InvalidArgument, "": status.NotFound,
		"file://" + filepath.ToSlash(t.TempDir()): status.OK,
	} {
		_, err := vfs.Stat(t.Context(), name)
		statustest.Want(t, err, code)
	}
}

func TestLocalLinksAndPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	ok(t, os.MkdirAll("kept", 0o777))
	ok(t, os.MkdirAll("tree", 0o777))
	ok(t, os.WriteFile("kept/file", nil, 0o600))
	for link, target := range map[string]string{
		"tree/folder": "../kept", "tree/file": "../kept/file", "tree/dangling": "none", "link": "kept",
	} {
		ok(t, os.Symlink(target, link))
	}
	ok(t, vfs.WriteFile(t.Context(), "tree/file", []byte("new")))
	for _, name := range []string{"tree", "link"} {
		_, err := vfs.RemoveTree(t.Context(), name)
		ok(t, err)
	}
	if info, err := os.Stat("kept/file"); err != nil || info.Size() != 3 || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v and %v", info, err)
	}
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Errorf("%v are left", entries)
	}
}

// bigFile returns a store, and the name and content of a file of some blocks in it.
func bigFile(t *testing.T, blocks int) (*vfstest.Remote, string, []byte) {
	store, data := vfstest.NewRemote(t), bytes.Repeat([]byte("0123456"), blocks<<22/7)
	ok(t, vfs.WriteFile(t.Context(), store.Root+"/big", data))
	return store, store.Root + "/big", data
}

func TestALargeReadAsksForItsRangesAtOnce(t *testing.T) {
	store, name, data := bigFile(t, 3)
	var asked sync.WaitGroup
	asked.Add(3)
	store.BeforeRead = func(context.Context, string, int64, int) error {
		asked.Done()
		asked.Wait()
		return nil
	}
	var reports []int64
	ctx := vfs.WithProgress(t.Context(), func(file string, arrived, size int64) {
		if reports = append(reports, arrived); file != name || size != int64(len(data)) {
			t.Errorf("a report is of %s with %d bytes", file, size)
		}
	})
	got, err := vfs.ReadFile(ctx, name)
	if !bytes.Equal(got, data) || len(reports) != 3 || reports[2] != int64(len(data)) {
		t.Errorf("got %d bytes, the reports %v and %v", len(got), reports, err)
	}
}

func TestSmallReadsInOrderFetchEachBlockOnceAndAhead(t *testing.T) {
	store, name, data := bigFile(t, 5)
	var requests atomic.Int32
	fourth := make(chan struct{})
	store.BeforeRead = func(_ context.Context, _ string, offset int64, _ int) error {
		switch requests.Add(1); offset >> 22 {
		case 2:
			<-fourth
		case 3:
			close(fourth)
		}
		return nil
	}
	file, err := vfs.Open(t.Context(), name)
	ok(t, err)
	got, err := io.ReadAll(struct{ io.Reader }{file})
	if ok(t, file.Close()); !bytes.Equal(got, data) || requests.Load() != 5 {
		t.Errorf("got %d bytes in %d requests: %v", len(got), requests.Load(), err)
	}
}

func TestAFailedRangeIsReportedAndAskedForAgain(t *testing.T) {
	store, name, _ := bigFile(t, 1)
	file, err := vfs.Open(t.Context(), name)
	ok(t, err)
	for _, c := range []struct {
		fault error
		code  status.Code
	}{{status.Errorf(status.Unavailable, "busy"), status.Unavailable}, {io.EOF, status.DataLoss}, {nil, status.OK}} {
		store.BeforeRead = func(context.Context, string, int64, int) error { return c.fault }
		_, err = file.ReadAt(make([]byte, 1), 0)
		statustest.Want(t, err, c.code)
	}
	ok(t, file.Close())
	_, err = file.ReadAt(make([]byte, 1), 0)
	statustest.Want(t, err, status.FailedPrecondition, name)
}
