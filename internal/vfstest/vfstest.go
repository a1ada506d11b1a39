// Package vfstest is the suite that every file system of package vfs must pass.
package vfstest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// Kind tells how a file system treats folders.
type Kind int

const (
	// Tree is a file system in which a new file or folder needs its parent.
	Tree Kind = iota
	// Store is one in which a folder is there whenever something is under it.
	Store
)

// Run tests the file system of root, a folder in which it may make others.
func Run(t *testing.T, root string, kind Kind) {
	for name, test := range map[string]func(suite){
		"files": suite.files, "writers": suite.writers, "reads": suite.reads, "replacing": suite.replacing,
		"folders": suite.folders, "parents": suite.parents, "trees": suite.trees, "moves": suite.moves,
		"folder-moves": suite.folderMoves, "listings": suite.listings, "names": suite.names, "fs": suite.adapter,
		"cancelling": suite.cancelling,
	} {
		t.Run(name, func(t *testing.T) {
			s := suite{t, t.Context(), vfs.Join(root, name), kind}
			s.ok(vfs.MakeFolders(s.ctx, s.root))
			test(s)
			_, err := vfs.RemoveTree(s.ctx, s.root)
			s.ok(err)
		})
	}
}

type suite struct {
	*testing.T
	ctx  context.Context
	root string
	kind Kind
}

func (s suite) at(name string) string { return vfs.Join(s.root, name) }

func (s suite) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) fails(code status.Code, err error) {
	s.Helper()
	statustest.Want(s, err, code, s.root)
	if code == status.NotFound && !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("%v doesn't match fs.ErrNotExist", err)
	}
}

func second[T any](_ T, err error) error { return err }

// put writes files that hold their own names.
func (s suite) put(names ...string) {
	s.Helper()
	for _, name := range names {
		if s.kind == Tree {
			s.ok(vfs.MakeFolders(s.ctx, s.at(name+"/..")))
		}
		s.ok(vfs.WriteFile(s.ctx, s.at(name), []byte(name)))
	}
}

func (s suite) holds(name, want string) {
	s.Helper()
	if got, err := vfs.ReadFile(s.ctx, s.at(name)); err != nil || string(got) != want {
		s.Errorf("%s holds %q, want %q: %v", name, got, want, err)
	}
}

// lists checks a listing, in which folders are written with a final slash.
func (s suite) lists(folder string, want ...string) {
	s.Helper()
	entries, err := vfs.List(s.ctx, s.at(folder))
	s.ok(err)
	var got []string
	for _, entry := range entries {
		if got = append(got, entry.Name); entry.Folder {
			got[len(got)-1] += "/"
		}
	}
	if !slices.Equal(got, want) {
		s.Errorf("%q lists %q, want %q", folder, got, want)
	}
}

func (s suite) files() {
	s.ok(vfs.WriteFile(s.ctx, s.at("a"), []byte("a longer text")))
	s.put("a", "sub/b")
	s.holds("a", "a")
	if info, err := vfs.Stat(s.ctx, s.at("sub/b")); err != nil || info.Name != "b" || info.Size != 5 || info.Folder ||
		info.Modified.IsZero() {
		s.Errorf("got %+v and %v", info, err)
	}
	s.ok(vfs.WriteFile(s.ctx, s.at("a"), nil))
	s.holds("a", "")
	s.ok(vfs.Remove(s.ctx, s.at("a")))
	s.fails(status.NotFound, vfs.Remove(s.ctx, s.at("a")))
	s.fails(status.NotFound, second(vfs.Stat(s.ctx, s.at("a"))))
	s.fails(status.NotFound, second(vfs.Stat(s.ctx, s.at("su"))))
	s.fails(status.NotFound, second(vfs.Open(s.ctx, s.at("a"))))
	s.fails(status.FailedPrecondition, second(vfs.Open(s.ctx, s.at("sub"))))
	s.fails(status.FailedPrecondition, vfs.Remove(s.ctx, s.at("sub")))
}

func (s suite) writers() {
	s.put("a")
	begin := func(ctx context.Context, name string) vfs.Writer {
		w, err := vfs.Create(ctx, s.at(name))
		s.ok(err)
		s.ok(second(io.WriteString(w, "new")))
		return w
	}
	ctx, cancel := context.WithCancel(s.ctx)
	aborted, cancelled, fresh := begin(s.ctx, "a"), begin(ctx, "a"), begin(s.ctx, "b")
	s.holds("a", "a")
	s.fails(status.NotFound, second(vfs.Stat(s.ctx, s.at("b"))))
	aborted.Abort()
	s.fails(status.FailedPrecondition, aborted.Close())
	cancel()
	s.fails(status.Cancelled, cancelled.Close())
	s.ok(fresh.Close())
	fresh.Abort()
	s.fails(status.FailedPrecondition, second(fresh.Write([]byte("late"))))
	s.holds("a", "a")
	s.holds("b", "new")
	s.lists("", "a", "b")
}

func (s suite) reads() {
	data := make([]byte, 9<<20+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	s.ok(vfs.WriteFile(s.ctx, s.at("big"), data))
	if got, err := vfs.ReadFile(s.ctx, s.at("big")); !bytes.Equal(got, data) {
		s.Errorf("the %d bytes that were read differ: %v", len(got), err)
	}
	file, err := vfs.Open(s.ctx, s.at("big"))
	s.ok(err)
	for _, span := range [][2]int{
		{5, 10}, {4<<20 - 3, 6}, {1, 9 << 20}, {len(data) - 4, 4}, {len(data) - 4, 9}, {len(data), 1},
	} {
		p, want, code := make([]byte, span[1]), data[span[0]:min(span[0]+span[1], len(data))], status.OK
		if len(want) < len(p) {
			code = status.OutOfRange
		}
		if n, err := file.ReadAt(p, int64(span[0])); !bytes.Equal(p[:n], want) || status.CodeOf(err) != code {
			s.Errorf("reading %d bytes at %d gave %d and %v", span[1], span[0], n, err)
		}
	}
	s.ok(file.Close())
}

func (s suite) replacing() {
	s.ok(vfs.WriteFile(s.ctx, s.at("a"), []byte("old")))
	file, err := vfs.Open(s.ctx, s.at("a"))
	s.ok(err)
	s.ok(vfs.WriteFile(s.ctx, s.at("a"), []byte("newer")))
	if got, err := io.ReadAll(file); err == nil && string(got) != "old" {
		s.Errorf("a file that was replaced while it was open gave %q", got)
	}
	s.ok(file.Close())
	s.holds("a", "newer")
}

func (s suite) folders() {
	s.ok(vfs.MakeFolder(s.ctx, s.at("top")))
	s.lists("top")
	s.fails(status.AlreadyExists, vfs.MakeFolder(s.ctx, s.at("top")))
	s.ok(vfs.MakeFolders(s.ctx, s.at("top")))
	s.ok(vfs.MakeFolders(s.ctx, s.at("top/a/b")))
	s.put("top/file")
	s.lists("top", "a/", "file")
	if info, err := vfs.Stat(s.ctx, s.at("top/a")+"/"); err != nil || info.Name != "a" || !info.Folder || info.Size != 0 {
		s.Errorf("got %+v and %v", info, err)
	}
	s.fails(status.FailedPrecondition, vfs.RemoveFolder(s.ctx, s.at("top")))
	s.fails(status.FailedPrecondition, vfs.RemoveFolder(s.ctx, s.at("top/file")))
	s.fails(status.FailedPrecondition, second(vfs.List(s.ctx, s.at("top/file"))))
	s.ok(vfs.RemoveFolder(s.ctx, s.at("top/a/b")))
	s.fails(status.NotFound, vfs.RemoveFolder(s.ctx, s.at("top/a/b")))
	s.fails(status.NotFound, second(vfs.List(s.ctx, s.at("top/a/b"))))
}

func (s suite) parents() {
	s.put("file", "sub/x")
	if s.kind == Store {
		s.fails(status.AlreadyExists, vfs.MakeFolder(s.ctx, s.at("sub")))
		s.ok(vfs.Remove(s.ctx, s.at("sub/x")))
		s.ok(vfs.MakeFolder(s.ctx, s.at("absent/sub")))
		s.lists("", "absent/", "file")
		return
	}
	s.fails(status.NotFound, vfs.MakeFolder(s.ctx, s.at("absent/sub")))
	s.fails(status.NotFound, vfs.WriteFile(s.ctx, s.at("absent/file"), nil))
	s.fails(status.FailedPrecondition, vfs.MakeFolder(s.ctx, s.at("file/sub")))
	s.fails(status.FailedPrecondition, vfs.MakeFolders(s.ctx, s.at("file")))
	s.fails(status.FailedPrecondition, vfs.WriteFile(s.ctx, s.at("sub"), nil))
}

func (s suite) trees() {
	s.put("top/a", "top/sub/b", "top2/c", "d")
	s.ok(vfs.MakeFolder(s.ctx, s.at("top/empty")))
	for _, name := range []string{"top", "d"} {
		if left, err := vfs.RemoveTree(s.ctx, s.at(name)); err != nil || left != (vfs.Left{}) {
			s.Errorf("removing %s left %+v: %v", name, left, err)
		}
	}
	s.lists("", "top2/")
	left, err := vfs.RemoveTree(s.ctx, s.at("top"))
	if s.fails(status.NotFound, err); left != (vfs.Left{Folders: 1}) {
		s.Errorf("a missing tree left %+v", left)
	}
}

func (s suite) moves() {
	s.put("a", "b", "c", "sub/x")
	s.ok(vfs.Copy(s.ctx, s.at("a"), s.at("b")))
	s.ok(vfs.Rename(s.ctx, s.at("b"), s.at("c")))
	for _, move := range []func(context.Context, string, string) error{vfs.Copy, vfs.Rename} {
		s.ok(move(s.ctx, s.at("a"), s.root+"/./a"))
		s.fails(status.NotFound, move(s.ctx, s.at("b"), s.at("a")))
		s.fails(status.FailedPrecondition, move(s.ctx, s.at("a"), s.at("sub")))
		s.fails(status.FailedPrecondition, move(s.ctx, s.at("sub"), s.at("d")))
	}
	s.holds("a", "a")
	s.holds("c", "a")
	outside := vfs.Join(s.TempDir(), "outside")
	s.ok(vfs.Rename(s.ctx, s.at("c"), outside))
	s.ok(vfs.Copy(s.ctx, outside, s.at("d")))
	s.holds("d", "a")
	s.lists("", "a", "d", "sub/")
}

func (s suite) folderMoves() {
	s.put("top/a", "top/sub/b", "taken/c")
	s.fails(status.AlreadyExists, vfs.RenameFolder(s.ctx, s.at("top"), s.at("taken")))
	s.fails(status.InvalidArgument, vfs.RenameFolder(s.ctx, s.at("top"), s.at("top/in")))
	s.fails(status.FailedPrecondition, vfs.RenameFolder(s.ctx, s.at("top/a"), s.at("free")))
	s.ok(vfs.RenameFolder(s.ctx, s.at("top"), s.at("free")))
	s.holds("free/sub/b", "top/sub/b")
	s.lists("", "free/", "taken/")
}

// listings has more entries than a store gives in one page.
func (s suite) listings() {
	var names []string
	for i := range 1005 {
		names = append(names, fmt.Sprintf("%04d", i))
	}
	if s.kind == Tree { // Folders are cheaper, since nothing waits for the disk.
		for i, name := range names {
			s.ok(vfs.MakeFolder(s.ctx, s.at(name)))
			names[i] += "/"
		}
	} else {
		s.put(names...)
	}
	s.lists("", names...)
}

func (s suite) names() {
	names := []string{"a b", "a#b", "a%2Fb", "a&b=c", "a+b", "é"}
	s.put(names...)
	s.lists("", names...)
	for _, name := range names {
		s.ok(vfs.Rename(s.ctx, s.at(name), s.at(strings.Repeat(name, 2))))
		s.holds(strings.Repeat(name, 2), name)
	}
}

func (s suite) adapter() {
	s.put("a", "sub/b", "sub/deep/c")
	s.ok(fstest.TestFS(vfs.FS(s.ctx, s.root), "a", "sub/b", "sub/deep/c"))
}

func (s suite) cancelling() {
	s.put("a")
	ctx, cancel := context.WithCancel(s.ctx)
	file, err := vfs.Open(ctx, s.at("a"))
	s.ok(err)
	cancel()
	s.fails(status.Cancelled, second(io.ReadAll(file)))
	s.ok(file.Close())
	s.fails(status.Cancelled, vfs.Remove(ctx, s.at("a")))
	s.holds("a", "a")
}
