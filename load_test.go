package tenon_test

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

const fixtures = "testdata/savedmodels/"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func from(value any) *tensor.Tensor { return must(tensor.From(value)) }

func wantData[T tensor.Element](t *testing.T, got *tensor.Tensor, want ...T) {
	t.Helper()
	if data, err := tensor.Data[T](got); err != nil || !slices.Equal(data, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
}

var wantError = statustest.Want

// inMemory returns a copy of a fixture that a test may damage.
func inMemory(name string) fstest.MapFS {
	files, source := fstest.MapFS{}, os.DirFS(fixtures)
	return must(files, fs.WalkDir(source, name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = &fstest.MapFile{Data: must(fs.ReadFile(source, path))}
		}
		return err
	}))
}

func TestBothWaysOfSavingKeras3(t *testing.T) {
	for _, name := range []string{"keras3_exported", "keras3_saved"} {
		model := must(tenon.Load(t.Context(), fixtures+name))
		key := must(model.Signature(t.Context(), "")).Inputs()[0].Key
		out := must(model.Run(t.Context(), tenon.Tensors{key: from([][]float32{{1, 2}, {0, 0}})}))
		wantData[float32](t, out["output_0"], 34, 34, 16, 16)
	}
}

func TestTablesAndAssetsFromAnyFileSystem(t *testing.T) {
	moved := filepath.Join(t.TempDir(), "7")
	if err := os.CopyFS(moved, os.DirFS(fixtures+"stateful")); err != nil {
		t.Fatal(err)
	}
	for _, model := range []*tenon.Model{
		must(tenon.Load(t.Context(), filepath.Dir(moved))),
		must(tenon.LoadFS(t.Context(), inMemory("stateful"), "stateful")),
		must(tenon.LoadFS(t.Context(), os.DirFS(moved), ".")),
	} {
		out := must(model.Run(t.Context(), tenon.Tensors{"word": from([]string{"one", "zero"})}))
		wantData[int64](t, out["seen"], 7, 0)
		wantData[float32](t, out["scale"], 1, 0)
	}
}

func TestDenseAndAnonymousTablesKeepTheirContent(t *testing.T) {
	for _, name := range []string{"tables", "tables_anonymous"} {
		model, in := must(tenon.Load(t.Context(), fixtures+name)), tenon.Tensors{"word": from([]string{"one", "two"})}
		wantData[int64](t, must(model.Run(t.Context(), in))["sum"], 101, 120)
		wantData[int64](t, must(model.Run(t.Context(), in))["sum"], 201, 220)
	}
}

func TestTensorFlow1WithDefaultsAndASparseInput(t *testing.T) {
	for _, name := range []string{"version1", "version1_text"} {
		for _, tags := range [][]string{nil, {"gpu", "serve"}, {"train"}} {
			model := must(tenon.Load(t.Context(), fixtures+name, tenon.WithTags(tags...)))
			in := tenon.Tensors{
				"x.indices": from([][]int64{{0, 1}}), "x.values": from([]float32{2}), "x.dense_shape": from([]int64{1, 4}),
			}
			wantData[float32](t, must(model.Run(t.Context(), in))["y"], 5)
			in["gain"] = tensor.Scalar[float32](2)
			wantData[float32](t, must(model.Run(t.Context(), in))["y"], 10)
		}
	}
}

func TestSignatureDefaultAndCompositeOutputs(t *testing.T) {
	model := must(tenon.Load(t.Context(), fixtures+"composite"))
	out := must(model.Run(t.Context(), tenon.Tensors{"x": from([][][]float32{{{0, 2}}})}))
	wantData[float32](t, out["sparse.values"], 5)
	wantData[int64](t, out["sparse.indices"], 0, 0, 1)
	wantData[int64](t, out["ragged.row_splits_1"], 0, 2)
}

func TestRestoreOpRunsIfItCannotBeTraced(t *testing.T) {
	model := must(tenon.Load(t.Context(), fixtures+"reshaping"))
	wantData[float32](t, must(must(model.Subgraph(t.Context(), nil, []string{"w"})).Run(t.Context(), nil))["w"], 1, 2)
	_, err := model.Run(t.Context(), nil)
	wantError(t, err, status.NotFound, "no signatures")
}

func TestOnlyNeededVariablesAreRead(t *testing.T) {
	files := inMemory("version1")
	shard := files["version1/variables/variables.data-00000-of-00001"]
	shard.Data[len(shard.Data)-1] ^= 1 // In the last part of "rows", which the signature doesn't use.
	model, err := tenon.LoadFS(t.Context(), files, "version1")
	if err != nil {
		t.Fatal(err)
	}
	_, err = model.Subgraph(t.Context(), nil, []string{"rows/part_0", "rows/part_1"})
	wantError(t, err, status.DataLoss, "rows")
}

func TestEndedContextStopsALateLoad(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	model := must(tenon.Load(t.Context(), fixtures+"keras3_exported", tenon.WithSignatures()))
	_, err := model.Signature(ended, "")
	wantError(t, err, status.Cancelled)
	out := must(must(model.Signature(t.Context(), "")).Run(t.Context(), tenon.Tensors{"x": from([][]float32{{1, 2}})}))
	wantData[float32](t, out["output_0"], 34, 34)

	model = must(tenon.Load(t.Context(), fixtures+"version1"))
	_, err = model.Subgraph(ended, nil, []string{"rows/part_0"})
	wantError(t, err, status.Cancelled)
	must(must(model.Subgraph(t.Context(), nil, []string{"rows/part_0"})).Run(t.Context(), nil))
}

func TestDamagedFilesFailTheLoad(t *testing.T) {
	const shard = "keras3_exported/variables/variables.data-00000-of-00001"
	for name, c := range map[string]struct {
		damage func(fstest.MapFS)
		code   status.Code
		says   string
	}{
		"no shard":    {func(f fstest.MapFS) { delete(f, shard) }, status.NotFound, "variables.data"},
		"short shard": {func(f fstest.MapFS) { f[shard].Data = f[shard].Data[:9] }, status.DataLoss, "variables.data"},
		"wrong bytes": {func(f fstest.MapFS) { clear(f[shard].Data) }, status.DataLoss, "checksum"},
		"short graph": {func(f fstest.MapFS) {
			f["keras3_exported/saved_model.pb"].Data = f["keras3_exported/saved_model.pb"].Data[:999]
		}, status.DataLoss, "saved_model.pb"},
	} {
		t.Run(name, func(t *testing.T) {
			files := inMemory("keras3_exported")
			c.damage(files)
			_, err := tenon.LoadFS(t.Context(), files, "keras3_exported")
			wantError(t, err, c.code, c.says)
		})
	}
}

func TestBadArgumentsOfLoad(t *testing.T) {
	_, err := tenon.Load(t.Context(), "")
	wantError(t, err, status.InvalidArgument, "empty")
	_, err = tenon.Load(t.Context(), fixtures+"absent")
	wantError(t, err, status.NotFound, "absent")
	_, err = tenon.LoadFS(t.Context(), nil, ".")
	wantError(t, err, status.InvalidArgument, "nil")
	_, err = tenon.Load(t.Context(), fixtures+"keras3_exported", tenon.WithThreads(-1), tenon.Option{})
	wantError(t, err, status.InvalidArgument, "threads")
	_, err = tenon.Load(t.Context(), fixtures+"keras3_exported", tenon.WithSignatures("predict"))
	wantError(t, err, status.NotFound, `"predict"`, `["serve" "serving_default"]`)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = tenon.Load(ctx, fixtures+"keras3_exported")
	wantError(t, err, status.Cancelled)
}

func TestMissingOpsAreListedAtLoad(t *testing.T) {
	b := graphtest.New()
	x := b.Input("x", dense.Float32)
	b.Op("Neg", b.Op("Mystery", b.Op("SentencepieceOp", x)), graphtest.Named("y"))
	_, err := tenon.LoadBytes(t.Context(), b.Bytes())
	wantError(t, err, status.NotFound, "Mystery (not in TensorFlow",
		"SentencepieceOp (from the add-on TensorFlow Text)")

	b.Op("Abs", x, graphtest.Named("z"))
	model := must(tenon.LoadBytes(t.Context(), b.Bytes()))
	usable := must(model.Subgraph(t.Context(), []string{"x"}, []string{"z"}))
	wantData[float32](t, must(usable.Run(t.Context(), tenon.Tensors{"x:0": from(float32(-1))}))["z"], 1)
}

func TestModelReadsOnlyItsOwnFolderAndWritesNothing(t *testing.T) {
	home, outside := t.TempDir(), t.TempDir()
	b := graphtest.New()
	path := b.Input("path", dense.String)
	b.Op("ReadFile", path, graphtest.Named("read"))
	b.Op("Identity", path, graphtest.Named("written"), graphtest.After{b.Op("WriteFile", path, dense.Scalar("new"))})
	own, secret, link := filepath.Join(home, "own"), filepath.Join(outside, "secret"), filepath.Join(home, "link")
	for name, data := range map[string][]byte{filepath.Join(home, "g.pb"): b.Bytes(), own: []byte("own"),
		secret: []byte("old")} {
		must(0, os.WriteFile(name, data, 0o600))
	}
	must(0, os.Symlink(secret, link))
	call := func(fetch, path string, opts ...tenon.Option) (*tensor.Tensor, error) {
		model := must(tenon.Load(t.Context(), filepath.Join(home, "g.pb"), opts...))
		out, err := must(model.Subgraph(t.Context(), []string{"path"}, []string{fetch})).Run(t.Context(),
			tenon.Tensors{"path": from(path)})
		return out[fetch], err
	}
	wantData(t, must(call("read", own)), "own")
	for _, name := range []string{secret, link, home + "/../" + filepath.Base(outside) + "/secret"} {
		_, err := call("read", name)
		wantError(t, err, status.PermissionDenied, "may not read")
	}
	_, err := call("written", own)
	wantError(t, err, status.PermissionDenied, "may not write")
	wantData(t, must(call("read", link, tenon.WithFileAccess(outside))), "old")
	must(call("written", secret, tenon.WithFileAccess(outside)))
	if got := string(must(os.ReadFile(secret))); got != "new" || len(must(os.ReadDir(outside))) != 1 {
		t.Errorf("the folder holds %v, and the file %q", must(os.ReadDir(outside)), got)
	}
}

func TestWeightsAreNeverMixedWithThoseOfALaterExport(t *testing.T) {
	files := inMemory("keras3_exported")
	model := must(tenon.LoadFS(t.Context(), files, "keras3_exported", tenon.WithSignatures()))
	const prefix = "keras3_exported/variables/variables"
	var data, index bytes.Buffer
	old, retrained := must(bundle.Open(files, prefix)), bundle.NewWriter(&data)
	for _, key := range old.Keys() {
		value := must(old.Read(key))
		if value.DType() == dense.Float32 {
			value.Zero()
		}
		must(0, retrained.Add(key, value))
	}
	must(0, retrained.Finish(&index))
	files[bundle.IndexName(prefix)] = &fstest.MapFile{Data: index.Bytes()}
	files[bundle.ShardName(prefix, 0, 1)] = &fstest.MapFile{Data: data.Bytes()}
	_, err := model.Signature(t.Context(), "")
	wantError(t, err, status.FailedPrecondition, "since the model was loaded")
}
