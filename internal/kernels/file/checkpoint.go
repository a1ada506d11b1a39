package file

import (
	"bytes"
	"errors"
	"io"
	"io/fs"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// keysOf returns the names in input 1 and the slices in input 2, which the oldest op lacks, of count tensors.
func keysOf(c *ops.Call, count int) (names, specs []string, err error) {
	names, specs = dense.Data[string](c.In[1]), []string{""}
	if len(c.In) > 2 {
		specs = dense.Data[string](c.In[2])
	}
	if len(names) != count || len(specs) != count {
		return nil, nil, ops.Invalidf("there are %d names and %d slices for %d tensors", len(names), len(specs), count)
	}
	return names, specs, nil
}

func restore(n *ops.Node) ops.Kernel {
	run := onPath(0, func(c *ops.Call, files ops.Files, prefix string) (err error) {
		names, specs, err := keysOf(c, len(n.Out))
		if err != nil {
			return err
		}
		r, err := bundle.Open(files, prefix)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, r.Close()) }()
		for i, name := range names {
			if err := c.Stopped(); err != nil {
				return err
			}
			t, err := r.ReadSlice(name, specs[i])
			if err != nil {
				return err
			}
			if t.DType() != n.Out[i] {
				return ops.Invalidf("want %v for %q, and the checkpoint has %v", n.Out[i], name, t.DType())
			}
			if err := c.Set(i, t); err != nil {
				return err
			}
		}
		return nil
	})
	return ops.Kernel{State: ops.ReadOnly, Run: run}
}

func save(*ops.Node) ops.Kernel {
	return ops.Kernel{Run: onPath(0, func(c *ops.Call, files ops.Files, prefix string) error {
		tensors := c.In[3:]
		names, specs, err := keysOf(c, len(tensors))
		if err != nil {
			return err
		}
		var index bytes.Buffer
		err = create(files, bundle.ShardName(prefix, 0, 1), func(data io.Writer) error {
			w := bundle.NewWriter(data)
			for i, t := range tensors {
				if err := w.AddSlice(names[i], specs[i], t); err != nil {
					return err
				}
			}
			return w.Finish(&index)
		})
		if err != nil {
			return err
		}
		return createFrom(files, bundle.IndexName(prefix), &index)
	})}
}

func createFrom(files ops.Files, name string, contents io.Reader) error {
	return create(files, name, func(w io.Writer) error {
		_, err := io.Copy(w, contents)
		return err
	})
}

// Tidy is what Env.Files may also offer. Without it, merging checkpoints copies their data and leaves the parts.
type Tidy interface {
	Rename(from, to string) error
	// Remove removes a file or an empty folder.
	Remove(name string) error
}

func merge(n *ops.Node) ops.Kernel {
	removeFolders, allowMissing := n.Bool("delete_old_dirs"), n.Bool("allow_missing_files")
	return ops.Kernel{Run: onPath(1, func(c *ops.Call, files ops.Files, merged string) error {
		var parts []string
		for _, part := range dense.Data[string](c.In[0]) {
			if _, err := fs.Stat(files, bundle.IndexName(part)); status.CodeOf(err) != status.NotFound {
				parts = append(parts, part)
			} else if !allowMissing {
				return ops.Invalidf("the checkpoint %s is missing, and allow_missing_files is false", part)
			}
		}
		if len(parts) == 0 {
			return ops.Invalidf("there is no checkpoint to merge")
		}
		var index bytes.Buffer
		moves, err := bundle.Merge(files, parts, merged, &index)
		for i := 0; i < len(moves) && err == nil; i++ {
			err = move(files, moves[i])
		}
		if err == nil {
			err = createFrom(files, bundle.IndexName(merged), &index)
		}
		if tidy, ok := files.(Tidy); ok && err == nil {
			removeParts(tidy, parts, merged, removeFolders)
		}
		return err
	})}
}

func move(files ops.Files, m bundle.Move) error {
	if m.From == m.To {
		return nil
	}
	if tidy, ok := files.(Tidy); ok {
		return status.Annotate(tidy.Rename(m.From, m.To), "moving %q", m.From)
	}
	from, err := files.Open(m.From)
	if err != nil {
		return status.Annotate(err, "reading %q", m.From)
	}
	return errors.Join(createFrom(files, m.To, from), from.Close())
}

// removeParts ignores failures: the merged checkpoint is whole, and a folder may hold other files.
func removeParts(tidy Tidy, parts []string, merged string, folders bool) {
	for _, part := range parts {
		if part == merged {
			continue
		}
		_ = tidy.Remove(bundle.IndexName(part))
		if folders && location.Dir(part) != location.Dir(merged) {
			_ = tidy.Remove(location.Dir(part))
		}
	}
}
