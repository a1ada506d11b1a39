// Package file has the ops that read and write files and checkpoints. They reach only what Env.Files allows.
package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// Register adds the family's ops to r.
func Register(r *ops.Registry) {
	r.Add("ReadFile", readFile)
	r.Add("MatchingFiles", matchingFiles)
	r.Add("WriteFile", writeFile)
	r.Add("ShardedFilename ShardedFilespec", shardName)
	r.Add("RestoreV2 Restore RestoreSlice", restore)
	r.Add("SaveV2", save)
	r.Add("MergeV2Checkpoints", merge)
}

// onPath returns a runner that is given the files, and the one path in an input.
func onPath(input int, use func(c *ops.Call, files ops.Files, path string) error) ops.Runner {
	return func(c *ops.Call) error {
		if c.In[input].Len() != 1 {
			return ops.Invalidf("want one path, got a tensor of the shape %v", c.In[input].Shape())
		}
		path := dense.Data[string](c.In[input])[0]
		if c.Env.Files == nil {
			return status.Errorf(status.PermissionDenied, "the graph uses %q, and has no access to files", path)
		}
		return use(c, sandbox.Within(c.Env.Context, c.Env.Files), path)
	}
}

// create makes a file of what write gives it.
func create(files ops.Files, name string, write func(w io.Writer) error) error {
	w, err := files.Create(name)
	if err == nil {
		err = write(w)
		if whole, ok := w.(vfs.Writer); ok && err != nil {
			whole.Abort()
		} else {
			err = errors.Join(err, w.Close())
		}
	}
	return status.Annotate(err, "writing %q", name)
}

func readFile(*ops.Node) ops.Kernel {
	return ops.Kernel{
		State:   ops.ReadOnly,
		AnyRank: true,
		Shape:   ops.Scalars,
		Run: onPath(0, func(c *ops.Call, files ops.Files, path string) error {
			contents, err := fs.ReadFile(files, path)
			dense.Data[string](c.Out[0])[0] = string(contents)
			return status.Annotate(err, "reading %q", path)
		}),
	}
}

func writeFile(*ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error { return s.Ranks(0, 0) },
		Run: onPath(0, func(c *ops.Call, files ops.Files, path string) error {
			return create(files, path, func(w io.Writer) error {
				_, err := io.WriteString(w, dense.Data[string](c.In[1])[0])
				return err
			})
		}),
	}
}

func shardName(n *ops.Node) ops.Kernel {
	last := len(n.In) - 1
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			s.SetDims(0)
			return s.Ranks(make([]int, last+1)...)
		},
		Run: func(c *ops.Call) error {
			shard := "?????"
			if last > 1 {
				shard = fmt.Sprintf("%05d", c.In[1].Int(0))
			}
			base := dense.Data[string](c.In[0])[0]
			dense.Data[string](c.Out[0])[0] = fmt.Sprintf("%s-%s-of-%05d", base, shard, c.In[last].Int(0))
			return nil
		},
	}
}
