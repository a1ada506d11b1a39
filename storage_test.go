package tenon_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/durable/durabletest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/internal/vfstest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
	"github.com/tenon-ml/tenon/vfs"
)

// upload gives put each file of a local model, with its graph last.
func upload(from string, put func(name string, data []byte) error) error {
	files := os.DirFS(from)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == "saved_model.pb" {
			return err
		}
		return put(name, must(fs.ReadFile(files, name)))
	})
	if err != nil {
		return err
	}
	return put("saved_model.pb", must(fs.ReadFile(files, "saved_model.pb")))
}

func TestAModelWithAssetsLoadsFromAURL(t *testing.T) {
	const local = "testdata/savedmodels/stateful"
	store := vfstest.NewRemote(t)
	statustest.Want(t, upload(local, func(name string, data []byte) error {
		return vfs.WriteFile(t.Context(), vfs.Join(store.Root, "words/7", name), data)
	}), status.OK)
	inputs := tenon.Tensors{"word": must(tensor.From([]string{"one", "zero"}))}
	want := must(must(tenon.Load(t.Context(), local)).Run(t.Context(), inputs))
	for _, url := range []string{
		store.Root + "/words/", store.Root + "/words/7/saved_model.pb",
		"file://" + filepath.ToSlash(must(filepath.Abs(local))),
	} {
		ctx, cancel := context.WithCancel(t.Context())
		model := must(tenon.Load(ctx, url, tenon.WithSignatures()))
		cancel() // What is read later is under the context of the call that needs it.
		wantClose(t, must(model.Run(t.Context(), inputs)), want)
	}
	store.BeforeRead = func(context.Context, string, int64, int) error {
		return status.Errorf(status.Unavailable, "the store is busy")
	}
	for url, code := range map[string]status.Code{
		store.Root + "/words": status.Unavailable, store.Root + "/none": status.NotFound,
		"unheard://a/b": status.Unimplemented,
	} {
		_, err := tenon.Load(t.Context(), url)
		statustest.Want(t, err, code, url)
	}
}

func TestAModelIsSavedToAURLAndReplacedThere(t *testing.T) {
	for _, dir := range []string{vfstest.NewRemote(t).Root, vfstest.NewRemote(t).Root + "/models/1/"} {
		for version := range 3 {
			mustSave(t, dir, versioned(t, version))
			entries := must(fs.ReadDir(vfs.FS(t.Context(), dir), "."))
			if got := versionIn(t, dir); got != version || fmt.Sprint(entries) != "[- saved_model.pb d variables/]" {
				t.Errorf("saving version %d left %d in %v", version, got, entries)
			}
		}
		statustest.Want(t, vfs.WriteFile(t.Context(), vfs.Join(dir, "notes"), nil), status.OK)
		statustest.Want(t, tenon.Save(t.Context(), dir, versioned(t, 3)), status.FailedPrecondition, "notes")
	}
}

// storeSaver returns a function that puts a version of a model in a store, as Save does but on a disk of choice.
func storeSaver(t *testing.T) func(d durable.Disk, url string, version int) error {
	sources := t.TempDir()
	for version := 1; version <= 4; version++ {
		mustSave(t, fmt.Sprint(sources, "/", version), versioned(t, version))
	}
	return func(d durable.Disk, url string, version int) error {
		return d.ReplaceFolder(url, func(folder string) error {
			return upload(fmt.Sprint(sources, "/", version), func(name string, data []byte) error {
				return d.WriteFile(vfs.Join(folder, name), func(w io.Writer) error {
					_, err := w.Write(data)
					return err
				})
			})
		}, "saved_model.pb")
	}
}

func TestAFaultAtAnyChangeLeavesOneModelWholeInAStore(t *testing.T) {
	root, save := vfstest.NewRemote(t).Root, storeSaver(t)
	durabletest.Sweep(t,
		func(d durable.Disk, dir string, version int) error { return save(d, vfs.Join(root, dir), version) },
		func(dir string) int { return versionIn(t, vfs.Join(root, dir)) })
}

func TestAVersionThatIsBeingUploadedIsPassedOver(t *testing.T) {
	save := storeSaver(t)
	for at, more := 0, true; more; at++ {
		root := vfstest.NewRemote(t).Root
		mustSave(t, root+"/1", versioned(t, 1))
		disk, reached := durabletest.Faulty(at, true)
		err := save(disk, root+"/2", 2)
		if more = reached(); (versionIn(t, root) == 2) != (err == nil) {
			t.Errorf("a crash at change %d gave %v, and left version %d", at, err, versionIn(t, root))
		}
		if mustSave(t, root+"/2", versioned(t, 3)); versionIn(t, root) != 3 {
			t.Errorf("after a crash at change %d, a save is not found", at)
		}
	}
}
