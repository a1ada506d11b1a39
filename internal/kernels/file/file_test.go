package file

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/status"
)

func TestFilesNeedAccess(t *testing.T) {
	h, folder, text := opstest.New(t, Register), t.TempDir(), dense.Scalar("hello")
	name := dense.Scalar(filepath.Join(folder, "a", "b.txt"))
	h.Env.Files = nil
	h.Fails(status.PermissionDenied, "ReadFile", nil, name)
	h.Env.Files = sandbox.New(sandbox.Host{}, folder, nil)
	h.Fails(status.NotFound, "ReadFile", nil, name)
	h.Fails(status.PermissionDenied, "WriteFile", nil, name, text)
	h.Env.Files = sandbox.New(nil, "", []string{folder})
	h.Run("WriteFile", nil, name, text)
	opstest.Equal(t, h.Run("ReadFile", nil, name)[0], text)
}

func TestMatchingFiles(t *testing.T) {
	h, folder := opstest.New(t, Register), filepath.ToSlash(t.TempDir())+"/"
	h.Env.Files = sandbox.New(nil, "", []string{folder})
	for _, name := range []string{"b/2.txt", "a/1.txt", "a/1.bin", "c"} {
		h.Run("WriteFile", nil, dense.Scalar(folder+name), dense.Scalar(""))
	}
	for pattern, want := range map[string][]string{
		"*/?.txt": {"a/1.txt", "b/2.txt"}, "[!a]": {"b", "c"}, "*/2.txt": {"b/2.txt"}, "c": {"c"}, "d/*": nil, "d": nil,
	} {
		for i := range want {
			want[i] = folder + want[i]
		}
		opstest.Equal(t, h.Run("MatchingFiles", nil, dense.Scalar(folder+pattern))[0], dense.Vector(want...))
	}
	h.Fails(status.PermissionDenied, "MatchingFiles", nil, dense.Scalar(t.TempDir()+"/*"))
	h.Fails(status.InvalidArgument, "MatchingFiles", nil, dense.Scalar(folder+"[a"))
}

// untidyFiles hides Rename and Remove.
type untidyFiles struct{ ops.Files }

func TestShardsAreSavedMergedAndRestored(t *testing.T) {
	for _, tidy := range []bool{false, true} {
		h, folder := opstest.New(t, Register), filepath.ToSlash(t.TempDir())
		files := sandbox.New(nil, "", []string{folder})
		if h.Env.Files = files; !tidy {
			h.Env.Files = untidyFiles{files}
		}
		parts := []string{folder + "/parts/absent"}
		for shard, spec := range []string{"4 0,2", "4 2,2"} {
			prefix := h.Run("ShardedFilename", nil, dense.Scalar(folder+"/parts/p"), dense.Scalar(int32(shard)),
				dense.Scalar[int32](2))[0]
			h.Run("SaveV2", nil, prefix, dense.Vector("v"), dense.Vector(spec), dense.Vector(int32(shard), 9))
			parts = append(parts, dense.Data[string](prefix)[0])
		}
		merged := dense.Scalar(folder + "/model")
		h.Fails(status.InvalidArgument, "MergeV2Checkpoints", nil, dense.Vector(parts...), merged)
		h.Run("MergeV2Checkpoints", ops.Attrs{"allow_missing_files": true}, dense.Vector(parts...), merged)
		if _, err := os.Stat(folder + "/parts"); (err != nil) != tidy {
			t.Errorf("tidy is %v, and the parts' folder gives %v", tidy, err)
		}
		as := func(dtype dense.DType) ops.Attrs { return ops.Attrs{"dtypes": []dense.DType{dtype}} }
		restored := h.Run("RestoreV2", as(dense.Int32), merged, dense.Vector("v"), dense.Vector("4 1,2"))
		opstest.Equal(t, restored[0], dense.Vector[int32](9, 1))
		one, name := ops.Attrs{"dt": dense.Int32}, dense.Scalar("v")
		opstest.Equal(t, h.Run("RestoreSlice", one, merged, name, dense.Scalar("4 1,2"))[0], restored[0])
		opstest.Equal(t, h.Run("Restore", one, merged, name)[0], dense.Vector[int32](0, 9, 1, 9))
		h.Fails(status.InvalidArgument, "RestoreV2", as(dense.Float32), merged, dense.Vector("v"), dense.Vector(""))
		h.Fails(status.NotFound, "RestoreV2", as(dense.Int32), merged, dense.Vector("w"), dense.Vector(""))
	}
}

func TestRestoreOpsReadVersion1(t *testing.T) {
	const folder = "../../../testdata/checkpoints"
	h, name, spec := opstest.New(t, Register), dense.Scalar("columns"), dense.Scalar("4 6 1,1:1,2")
	h.Env.Files = sandbox.New(nil, "", []string{folder})
	pattern := h.Run("ShardedFilespec", nil, dense.Scalar(folder+"/old"), dense.Scalar[int32](2))[0]
	one, want := ops.Attrs{"dt": dense.Float32}, dense.Of([]float32{7, 8}, 1, 2)
	opstest.Equal(t, h.Run("RestoreSlice", one, pattern, name, spec)[0], want)
	opstest.Equal(t, h.Run("RestoreV2", ops.Attrs{"dtypes": []dense.DType{dense.Float32}}, pattern,
		dense.Vector("columns"), dense.Vector("4 6 1,1:1,2"))[0], want)
	opstest.Equal(t, h.Run("Restore", one, dense.Scalar(folder+"/old.ckpt"), dense.Scalar("scalar"))[0],
		dense.Scalar[float32](0))
}
