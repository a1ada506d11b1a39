package savedmodel

import (
	"io"
	"math"
	"os"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// Draft is a SavedModel that is ready to be written.
type Draft struct {
	model  *pb.SavedModel
	values map[string]*dense.Constant
}

// Write puts the model in a claimed folder, whose place only another SavedModel or an empty folder may have.
func (d *Draft) Write(disk durable.Disk, dir string) error {
	if err := checkReplaceable(disk, dir); err != nil {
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
		if err := bundle.Save(disk, location.Join(folder, "variables", "variables"), d.values); err != nil {
			return err
		}
		return disk.WriteFile(location.Join(folder, "saved_model.pb"), func(w io.Writer) error {
			_, err := w.Write(graph)
			return err
		})
	}, graphNames[:]...)
}

func checkReplaceable(disk durable.Disk, dir string) error {
	others := []string{"variables", "assets", "assets.extra", "debug", "fingerprint.pb", "keras_metadata.pb",
		".DS_Store"}
	info, err := disk.Stat(dir)
	if link, absent := os.Lstat(dir); absent == nil && location.IsLocal(dir) {
		info.Folder, err = link.IsDir(), nil
	}
	switch {
	case status.CodeOf(err) == status.NotFound:
		return nil
	case err != nil:
		return err
	case !info.Folder:
		return status.Errorf(status.FailedPrecondition, "something other than a folder is there")
	}
	entries, err := disk.List(dir)
	if err != nil {
		return err
	}
	marksModel := func(entry vfs.Info) bool {
		return slices.Contains(graphNames[:], entry.Name) && !entry.Folder || entry.Name == durable.Staging
	}
	isModel := slices.ContainsFunc(entries, marksModel)
	for _, entry := range entries {
		if !isModel || !marksModel(entry) && !slices.Contains(others, entry.Name) {
			return status.Errorf(status.FailedPrecondition,
				"the folder would be replaced, and holds %q, which is no part of a SavedModel; choose another folder",
				entry.Name)
		}
	}
	return nil
}
