package savedmodel

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Draft is a SavedModel that is ready to be written.
type Draft struct {
	model  *pb.SavedModel
	values map[string]*dense.Constant
}

// Write puts the model in a claimed folder, whose place only another SavedModel or an empty folder may have.
func (d *Draft) Write(disk durable.Disk, dir string) error {
	if err := checkReplaceable(dir); err != nil {
		return err
	}
	if size := proto.Size(d.model); size > math.MaxInt32 {
		return status.Errorf(status.ResourceExhausted,
			"the graph takes %d bytes, and TensorFlow reads at most 2 GiB; keep large tensors in variables", size)
	}
	graph, err := proto.MarshalOptions{Deterministic: true}.Marshal(d.model)
	if err != nil {
		return status.Errorf(status.InvalidArgument, "%v", err)
	}
	return disk.ReplaceFolder(dir, func(folder string) error {
		if err := bundle.Save(disk, filepath.Join(folder, "variables", "variables"), d.values); err != nil {
			return err
		}
		return disk.WriteFile(filepath.Join(folder, "saved_model.pb"), func(w io.Writer) error {
			_, err := w.Write(graph)
			return err
		})
	})
}

func checkReplaceable(dir string) error {
	graphs := []string{"saved_model.pb", "saved_model.pbtxt"}
	others := []string{"variables", "assets", "assets.extra", "debug", "fingerprint.pb", "keras_metadata.pb",
		".DS_Store"}
	switch info, err := os.Lstat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return status.Errorf(status.FailedPrecondition, "something other than a folder is there")
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	isGraph := func(entry fs.DirEntry) bool { return slices.Contains(graphs, entry.Name()) && !entry.IsDir() }
	isModel := slices.ContainsFunc(entries, isGraph)
	for _, entry := range entries {
		if !isModel || !isGraph(entry) && !slices.Contains(others, entry.Name()) {
			return status.Errorf(status.FailedPrecondition,
				"the folder would be replaced, and holds %q, which is no part of a SavedModel; choose another folder", entry.Name())
		}
	}
	return nil
}
