package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/tensorio"
	"github.com/tenon-ml/tenon/status"
)

func formats() []string { return []string{"npy", "json", "pb"} }

// fileNames returns the name of the file for each output. Keys come from the model, so none may choose its folder.
func fileNames(outputs []tenon.Spec, format string) (map[string]string, error) {
	names, owners := map[string]string{}, map[string]string{}
	for _, output := range outputs {
		key := output.Key
		name := strings.NewReplacer("/", "_", ":", "_").Replace(key) + "." + format
		if key == "" || !filepath.IsLocal(name) || strings.ContainsAny(name, "\\\x00") {
			return nil, status.Errorf(status.InvalidArgument,
				"output %q can't name a file; leave out --out to print it", key)
		}
		identity := name
		if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
			identity = strings.ToLower(name)
		}
		if other, taken := owners[identity]; taken {
			return nil, status.Errorf(status.InvalidArgument,
				"outputs %q and %q would both be written to %s; leave out --out to print them", other, key, name)
		}
		names[key], owners[identity] = name, key
	}
	return names, nil
}

// writeOutputs replaces no file until all of them have been written.
func writeOutputs(ctx context.Context, dir, format string, names map[string]string, outputs tensorio.Tensors) error {
	write := tensorio.WriteNPY
	switch format {
	case "json":
		write = tensorio.WriteJSON
	case "pb":
		write = tensorio.WriteProto
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return status.Annotate(err, "--out")
	}
	var files staging
	defer files.discard()
	for _, key := range slices.Sorted(maps.Keys(outputs)) {
		err := files.add(filepath.Join(dir, names[key]), func(w io.Writer) error { return write(w, outputs[key]) })
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return status.Annotate(err, "output %q", key)
		}
	}
	return files.commit()
}

// writeFile replaces a file in one step.
func writeFile(path string, write func(io.Writer) error) error {
	var files staging
	defer files.discard()
	if err := files.add(path, write); err != nil {
		return err
	}
	return files.commit()
}

// staging holds files that are written under temporary names, beside where they belong.
type staging []stagedFile

type stagedFile struct{ temporary, path string }

func (s *staging) add(path string, write func(io.Writer) error) error {
	temporary := filepath.Join(filepath.Dir(path), ".tenon-"+strconv.FormatUint(rand.Uint64(), 36))
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // CreateTemp ignores the umask.
	if err != nil {
		return blame(path, err)
	}
	*s = append(*s, stagedFile{temporary, path})
	return blame(path, cmp.Or(write(file), file.Close()))
}

func (s *staging) commit() error {
	for ; len(*s) > 0; *s = (*s)[1:] {
		file := (*s)[0]
		if err := os.Rename(file.temporary, file.path); err != nil {
			return blame(file.path, err)
		}
	}
	return nil
}

func (s *staging) discard() {
	for _, file := range *s {
		_ = os.Remove(file.temporary) // The fault that led here is the one to report.
	}
}

// blame makes an error of the system speak of path, and not of the temporary file.
func blame(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: "write", Path: path, Err: cause.Err}
	}
	if cause, ok := errors.AsType[*os.LinkError](err); ok {
		return &fs.PathError{Op: "write", Path: path, Err: cause.Err}
	}
	return err
}
