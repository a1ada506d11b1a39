package main

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/tensorio"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
	"github.com/tenon-ml/tenon/vfs"
)

// standardInput is the name of a file that stands for it.
const standardInput = "-"

// inputFile is what one --input gives.
type inputFile struct {
	name string // Empty if the file is to say which inputs it holds.
	path string
	data []byte
}

// parseInput splits NAME=FILE, unless the whole text is a URL or the name of a file.
func parseInput(text string) inputFile {
	name, path, named := strings.Cut(text, "=")
	scheme, _, _ := location.Split(text)
	if _, err := os.Stat(text); !named || err == nil || scheme != "" {
		return inputFile{path: text}
	}
	return inputFile{name: name, path: path}
}

// read returns as soon as ctx ends, even from a pipe or a terminal that stays silent.
func (f *inputFile) read(ctx context.Context, stdin io.Reader) error {
	var data []byte
	done, path := make(chan error, 1), f.path
	go func() {
		var err error
		if path == standardInput {
			data, err = io.ReadAll(stdin)
		} else {
			data, err = vfs.ReadFile(ctx, path)
		}
		done <- err
	}()
	select {
	case err := <-done:
		f.data = data
		return status.Annotate(err, "--input")
	case <-ctx.Done():
		return status.Annotate(ctx.Err(), "reading %s", path)
	}
}

// requestedSignature returns the signature that the flag or a TensorFlow Serving request names.
func requestedSignature(flag string, files []inputFile) (string, error) {
	for _, file := range files {
		key := tensorio.SignatureOf(file.path, file.data)
		if key != "" && flag != "" && key != flag {
			return "", status.Errorf(status.InvalidArgument, "%s is a request for the signature %q, not %q",
				file.path, key, flag)
		}
		flag = cmp.Or(flag, key)
	}
	return flag, nil
}

// findSpec returns the index of the input with this key, or else with this tensor's name, or -1.
func findSpec(specs []tenon.Spec, name string) int {
	if i := slices.IndexFunc(specs, func(s tenon.Spec) bool { return s.Key == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(specs, func(s tenon.Spec) bool {
		return strings.TrimSuffix(s.Name, ":0") == strings.TrimSuffix(name, ":0")
	})
}

// decodeInputs gives each named file to its input, and offers the other files the inputs that are left.
func decodeInputs(files []inputFile, specs []tenon.Spec, log *slog.Logger) (tenon.Tensors, error) {
	tensors := tenon.Tensors{}
	named := slices.DeleteFunc(slices.Clone(files), func(f inputFile) bool { return f.name == "" })
	bare := slices.DeleteFunc(slices.Clone(files), func(f inputFile) bool { return f.name != "" })
	for _, file := range append(named, bare...) {
		wanted := slices.DeleteFunc(slices.Clone(specs), func(s tenon.Spec) bool { return tensors[s.Key] != nil })
		if file.name != "" {
			i := findSpec(specs, file.name)
			if i < 0 {
				return nil, status.Errorf(status.InvalidArgument, "there is no input %q; the inputs are %s",
					file.name, describeSpecs(specs))
			}
			if wanted = specs[i : i+1]; tensors[specs[i].Key] != nil {
				return nil, status.Errorf(status.InvalidArgument, "input %q is given twice", specs[i].Key)
			}
		}
		reader := tensorio.Reader{Note: func(message string) { log.Info(file.path + ": " + message) }}
		for _, spec := range wanted {
			reader.Inputs = append(reader.Inputs, inputOf(spec))
		}
		found, err := reader.Read(file.path, file.data)
		if err != nil {
			return nil, status.Annotate(err, "%s", file.path)
		}
		for key, t := range found {
			tensors[key] = (*tensor.Tensor)(t)
		}
	}
	return tensors, nil
}

func inputOf(spec tenon.Spec) tensorio.Input {
	shape := dense.Shape(spec.Shape)
	if spec.Shape == nil {
		shape = dense.AnyShape()
	}
	return tensorio.Input{Key: spec.Key, DType: dense.DType(spec.DType), Shape: shape, Optional: spec.Optional}
}

func describeSpecs(specs []tenon.Spec) string {
	parts := make([]string, len(specs))
	for i, spec := range specs {
		parts[i] = spec.Key + " (" + spec.DType.String() + " " + spec.Shape.String() + ")"
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
