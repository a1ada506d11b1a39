package sandbox_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/internal/vfstest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// host makes folders that each hold a file, and returns the files of the model in one, with two others granted.
func host(t *testing.T) *sandbox.Files {
	t.Chdir(t.TempDir())
	for _, folder := range []string{"model", "model2", "granted", "also", "private"} {
		want(t, status.OK, os.Mkdir(folder, 0o777))
		want(t, status.OK, os.WriteFile(filepath.Join(folder, "file"), []byte(folder), 0o666))
	}
	for _, link := range []string{"model/out", "granted/out"} {
		want(t, status.OK, os.Symlink("../private", link))
	}
	return sandbox.New(sandbox.Host{}, "model", []string{"granted", "also", ""})
}

func want(t *testing.T, code status.Code, err error) {
	t.Helper()
	if status.CodeOf(err) != code {
		t.Fatalf("got %v, want %v", err, code)
	}
}

func holds(t *testing.T, name, content string) {
	t.Helper()
	if got, err := os.ReadFile(name); string(got) != content {
		t.Errorf("%s holds %q, want %q: %v", name, got, content, err)
	}
}

func absent(t *testing.T, name string) {
	t.Helper()
	_, err := os.Stat(name)
	want(t, status.NotFound, err)
}

func TestAModelReadsItsOwnAndGrantedFolders(t *testing.T) {
	files := host(t)
	for name, code := range map[string]status.Code{
		"model/file": status.OK, "granted/file": status.OK, "model/none": status.NotFound,
		"private/file": status.PermissionDenied, "model2/file": status.PermissionDenied,
		"model/../private/file": status.PermissionDenied, "model/out/file": status.PermissionDenied,
	} {
		got, err := fs.ReadFile(files, name)
		if status.CodeOf(err) != code || err == nil && string(got)+"/file" != name {
			t.Errorf("%s: got %q and %v, want %v", name, got, err, code)
		}
	}
}

func TestAModelInAFileSystemKeepsToItsFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	fsys := fstest.MapFS{"m/assets/a": {}, "m2/a": {}}
	for name, code := range map[string]status.Code{
		"m/assets/a": status.OK, "m2/a": status.PermissionDenied, "m/../m2/a": status.PermissionDenied,
	} {
		_, err := fs.ReadFile(sandbox.New(fsys, "m", nil), name)
		want(t, code, err)
	}
	_, err := sandbox.New(nil, ".", nil).Open("a")
	want(t, status.PermissionDenied, err)
}

func TestAFileAppearsWholeWhenItIsClosed(t *testing.T) {
	w, err := host(t).Create("granted/new/file")
	want(t, status.OK, err)
	_, err = io.WriteString(w, "text")
	want(t, status.OK, err)
	absent(t, "granted/new/file")
	want(t, status.OK, w.Close())
	holds(t, "granted/new/file", "text")
	if entries, _ := os.ReadDir("granted/new"); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestOnlyGrantedFoldersChange(t *testing.T) {
	files := host(t)
	for _, name := range []string{"model/file", "private/file", "granted/../private/file", "granted/out/file"} {
		_, err := files.Create(name)
		want(t, status.PermissionDenied, err)
		want(t, status.PermissionDenied, files.Remove(name))
		want(t, status.PermissionDenied, files.Rename(name, "granted/moved"))
		want(t, status.PermissionDenied, files.Rename("granted/file", name))
	}
	for _, folder := range []string{"model", "private", "granted"} {
		holds(t, folder+"/file", folder)
	}
}

func TestRenameAndRemove(t *testing.T) {
	files := host(t)
	want(t, status.OK, files.Rename("granted/file", "granted/new/file"))
	want(t, status.OK, files.Rename("granted/new/file", "also/file"))
	holds(t, "also/file", "granted")
	want(t, status.NotFound, files.Rename("granted/file", "granted/other"))
	want(t, status.OK, files.Remove("granted/new"))
	absent(t, "granted/new")
	want(t, status.OK, files.Remove("also/file"))
	if files.Remove("also") == nil {
		t.Error("a granted folder itself was removed")
	}
}

func TestNoLinkLeadsOutOfAFileSystemsModel(t *testing.T) {
	host(t)
	for link, target := range map[string]string{
		"model/near": "file", "model/round": "./near", "model/loop": "loop", "model/far": "../private/file",
	} {
		want(t, status.OK, os.Symlink(target, link))
	}
	absolute, err := filepath.Abs("private/file")
	want(t, status.OK, err)
	want(t, status.OK, os.Symlink(absolute, "model/absolute"))
	for name, code := range map[string]status.Code{
		"model/near": status.OK, "model/round": status.OK, "model/none": status.NotFound,
		"model/far": status.PermissionDenied, "model/out/file": status.PermissionDenied,
		"model/absolute": status.PermissionDenied, "model/loop": status.PermissionDenied,
	} {
		if _, err := fs.ReadFile(sandbox.New(os.DirFS("."), "model", nil), name); status.CodeOf(err) != code {
			t.Errorf("%s: got %v, want %v", name, err, code)
		}
	}
	_, err = fs.ReadFile(sandbox.New(os.DirFS("model"), ".", nil), "far")
	want(t, status.PermissionDenied, err)
}

func TestURLsFollowTheSameRules(t *testing.T) {
	host(t)
	root := vfstest.NewRemote(t).Root
	for _, folder := range []string{"model", "model2", "granted", "private"} {
		want(t, status.OK, vfs.WriteFile(t.Context(), root+"/"+folder+"/file", []byte(folder)))
	}
	files := sandbox.New(sandbox.Host{}, root+"/model", []string{root + "/granted/", "also"})
	for name, code := range map[string]status.Code{
		"model/file": status.OK, "granted/file": status.OK, "model/none": status.NotFound,
		"private/file": status.PermissionDenied, "model2/file": status.PermissionDenied,
		"model/../private/file": status.PermissionDenied, "model/%2E%2e/private/file": status.PermissionDenied,
	} {
		got, err := fs.ReadFile(files, root+"/"+name)
		if status.CodeOf(err) != code || err == nil && string(got)+"/file" != name {
			t.Errorf("%s: got %q and %v, want %v", name, got, err, code)
		}
	}
	local, err := filepath.Abs("private/file")
	want(t, status.OK, err)
	for _, name := range []string{root + "/model/file", "model/file", "file://" + filepath.ToSlash(local)} {
		_, err := files.Create(name)
		want(t, status.PermissionDenied, err)
		want(t, status.PermissionDenied, files.Remove(name))
		want(t, status.PermissionDenied, files.Rename(name, "also/moved"))
		want(t, status.PermissionDenied, files.Rename(name, root+"/granted/moved"))
		want(t, status.PermissionDenied, files.Rename(root+"/granted/file", name))
	}
	absent(t, "also/moved")
	want(t, status.OK, files.Rename(root+"/granted/file", root+"/granted/new/file"))
	want(t, status.OK, files.Rename(root+"/granted/new/file", "also/file"))
	holds(t, "also/file", "granted")
	_, err = sandbox.New(sandbox.Host{}, ".", nil).Open(root + "/private/file")
	want(t, status.PermissionDenied, err)
}

func TestAnywhereHasNoLimits(t *testing.T) {
	host(t)
	files, url := sandbox.New(nil, "", []string{sandbox.Anywhere}), vfstest.NewRemote(t).Root+"/file"
	want(t, status.OK, files.Rename("private/file", url))
	want(t, status.OK, files.Rename(url, "new/file"))
	holds(t, "new/file", "private")
	_, err := files.Open("unheard://a/b")
	want(t, status.Unimplemented, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = sandbox.Within(ctx, files).Open(url)
	want(t, status.Cancelled, err)
}
