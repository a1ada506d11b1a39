package main

import (
	"context"
	"io"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/tensorio"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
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
	if err := vfs.MakeFolders(ctx, dir); err != nil {
		return status.Annotate(err, "--out")
	}
	var files []vfs.Writer
	for _, key := range slices.Sorted(maps.Keys(outputs)) {
		file, err := vfs.Create(ctx, vfs.Join(dir, names[key]))
		if err == nil {
			defer file.Abort()
			files, err = append(files, file), write(file, outputs[key])
		}
		if err != nil {
			return status.Annotate(err, "output %q", key)
		}
	}
	for _, file := range files {
		if err := file.Close(); err != nil {
			return err
		}
	}
	return nil
}

// writeFile replaces a file in one step.
func writeFile(ctx context.Context, path string, write func(io.Writer) error) error {
	file, err := vfs.Create(ctx, path)
	if err != nil {
		return err
	}
	defer file.Abort()
	if err := write(file); err != nil {
		return err
	}
	return file.Close()
}
