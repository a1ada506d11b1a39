// Package checkpoint saves and restores variables in TensorFlow's checkpoint format.
//
//	err := checkpoint.Save(ctx, "runs/latest", variables)
//	err = checkpoint.Restore(ctx, "runs/latest", variables)
//
// A checkpoint is named by a prefix P, and is the files P.index and P.data-*. Python reads one with
// tf.train.load_checkpoint, and [Open] reads those that TensorFlow writes. A prefix may be a URL of package vfs.
package checkpoint

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// Save writes the variables' current values under their keys, and makes any folders that are missing. It replaces
// a checkpoint with that prefix atomically: if the program is killed at any moment, the old one or the new one is
// whole. Two programs must not save under one prefix at once.
//
// It doesn't wait for updates that are pending on an executor.
func Save(ctx context.Context, prefix string, variables map[string]*eager.Variable) error {
	return status.Annotate(save(ctx, prefix, variables), "saving the checkpoint %s", prefix)
}

func save(ctx context.Context, prefix string, variables map[string]*eager.Variable) error {
	scheme, _, path := location.Split(vfs.Join(prefix))
	if prefix != "" && os.IsPathSeparator(prefix[len(prefix)-1]) || scheme != "" && path == "" {
		return status.Errorf(status.InvalidArgument, "a prefix must end with the start of a file's name")
	}
	resources, err := resourcesOf(variables)
	if err != nil {
		return err
	}
	prefix, release, err := durable.Claim(ctx, prefix)
	if err != nil {
		return err
	}
	defer release()
	values := make(map[string]*dense.Constant, len(resources))
	for key, v := range resources {
		if values[key], _, err = v.Snapshot(); err != nil {
			return err
		}
	}
	return bundle.Save(durable.Until(ctx), prefix, values)
}

func resourcesOf(variables map[string]*eager.Variable) (map[string]*resource.Variable, error) {
	resources := make(map[string]*resource.Variable, len(variables))
	for _, key := range slices.Sorted(maps.Keys(variables)) {
		if err := variables[key].Err(); err != nil {
			return nil, status.Annotate(err, "%q", key)
		}
		resources[key] = (*engine.Handle)(variables[key]).Variable()
	}
	return resources, nil
}

// Restore gives each variable the value that is stored under its key. The checkpoint may hold more. If anything
// fails, no variable changes, and the error names each key that is missing (NOT_FOUND) or whose dtype or shape
// differs (INVALID_ARGUMENT).
func Restore(ctx context.Context, prefix string, variables map[string]*eager.Variable) error {
	return status.Annotate(restore(ctx, prefix, variables), "restoring the checkpoint %s", prefix)
}

func restore(ctx context.Context, prefix string, variables map[string]*eager.Variable) error {
	resources, err := resourcesOf(variables)
	if err != nil {
		return err
	}
	r, err := Open(ctx, prefix)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // It was only read.
	keys := slices.Sorted(maps.Keys(resources))
	if err := r.match(keys, resources); err != nil {
		return err
	}
	slices.SortStableFunc(keys, r.bundle.Compare)
	values := make([]*dense.Tensor, len(keys))
	for i, key := range keys {
		if err := ctx.Err(); err != nil {
			return err
		}
		if values[i], err = r.bundle.Read(key); err != nil {
			return err
		}
	}
	for i, key := range keys {
		if err := resources[key].Adopt(values[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) match(keys []string, resources map[string]*resource.Variable) error {
	var problems []string
	code := status.InvalidArgument
	for _, key := range keys {
		v := resources[key]
		switch stored, err := r.bundle.Entry(key); {
		case err != nil:
			code, problems = status.NotFound, append(problems, fmt.Sprintf("%q is missing", key))
		case stored.DType != v.DType() || !v.Shape().Compatible(stored.Shape):
			problems = append(problems, fmt.Sprintf("%q is stored as %v %v, and its variable is %v %v",
				key, stored.DType, stored.Shape, v.DType(), v.Shape()))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return status.Errorf(code, "%s", strings.Join(problems, "; "))
}
