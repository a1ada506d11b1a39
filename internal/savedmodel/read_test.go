package savedmodel

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// fixtures holds the models that tools/fixtures/saved_models.py wrote.
var fixtures = os.DirFS("../../testdata/savedmodels")

const lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 8474\n"

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func fixture(t testing.TB, name string) []byte { return must(fs.ReadFile(fixtures, name))(t) }

// copied adds the files of a fixture to files, under dir.
func copied(t testing.TB, files fstest.MapFS, name, dir string) fstest.MapFS {
	t.Helper()
	err := fs.WalkDir(fixtures, name, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path.Join(dir, strings.TrimPrefix(file, name+"/"))] = &fstest.MapFile{Data: fixture(t, file)}
		}
		return err
	})
	return must(files, err)(t)
}

var wantError = statustest.Want

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// summary gives tensors as "key=name dtype shape", with a question mark after an optional one.
func summary(tensors []Tensor) []string {
	var lines []string
	for _, t := range tensors {
		line := t.Key + "=" + t.Name + " " + t.DType.String() + " " + t.Shape.String()
		if t.Optional {
			line += "?"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestFindsTheModel(t *testing.T) {
	files := fstest.MapFS{"parent/999": {}, "parent/v1000/saved_model.pb": {}, "parent/9/saved_model.pb": {}}
	copied(t, files, "keras3_saved", "parent/00000123")
	files["parent/00000123/renamed.bin"] = files["parent/00000123/saved_model.pb"]
	for name, version := range map[string]string{
		"parent": "00000123", "parent/00000123": "", "parent/00000123/saved_model.pb": "",
		"parent/00000123/renamed.bin": "",
	} {
		m := must(Read(files, name, nil))(t)
		wantEqual(t, name, []string{m.Dir, m.Version, m.Checkpoint},
			[]string{"parent/00000123", version, "parent/00000123/variables/variables"})
	}
	m := must(Read(copied(t, fstest.MapFS{}, "stateful", "."), ".", nil))(t)
	wantEqual(t, "assets", m.Assets, map[string]string{"asset_path_initializer:0": "assets/words.txt"})

	files["parent/200/variables/variables.index"] = &fstest.MapFile{}
	_, err := Read(files, "parent", nil)
	wantError(t, err, status.NotFound, "parent/200 has no saved_model.pb")
}

func TestChoosesByTags(t *testing.T) {
	for _, name := range []string{"version1", "version1_text"} {
		for tags, initOps := range map[string][]string{"": nil, "gpu serve gpu": {"legacy"}, "train": {"main"}} {
			m := must(Read(fixtures, name, strings.Fields(tags)))(t)
			wantEqual(t, "init ops", m.InitOps, initOps)
			wantEqual(t, "tag sets", m.TagSets, [][]string{{"serve"}, {"serve", "gpu"}, {"train"}})
			wantEqual(t, "signatures", len(m.Signatures), 1)
		}
		_, err := Read(fixtures, name, []string{"gpu"})
		wantError(t, err, status.NotFound, `tags "gpu"; choose from "serve", "serve,gpu", "train"`)
	}
	wantEqual(t, "the only tags", must(Read(fixtures, "reshaping", nil))(t).Tags, []string{"eval"})
}

func TestSignatures(t *testing.T) {
	s := must(Read(fixtures, "version1", nil))(t).Signatures["predict"]
	wantEqual(t, "inputs", summary(s.Inputs), []string{
		"gain=gain:0 float32 []?", "x.dense_shape=x/shape:0 int64 [2]", "x.indices=x/indices:0 int64 [?,2]",
		"x.values=x/values:0 float32 [?]",
	})
	wantEqual(t, "outputs", summary(s.Outputs), []string{"y=y:0 float32 [?]"})

	s = must(Read(fixtures, "composite", nil))(t).Signatures["serving_default"]
	wantEqual(t, "outputs", summary(s.Outputs), []string{
		"ragged.row_splits=PartitionedCall:1 int64 [?]", "ragged.row_splits_1=PartitionedCall:2 int64 [?]",
		"ragged.values=PartitionedCall:0 float32 [?]", "sparse.dense_shape=PartitionedCall:5 int64 [3]",
		"sparse.indices=PartitionedCall:3 int64 [?,3]", "sparse.values=PartitionedCall:4 float32 [?]",
	})
	if factor := s.Inputs[0]; !factor.Optional || !dense.Identical(factor.Default, dense.Scalar[float32](2.5)) {
		t.Errorf("the input with a default is %+v", factor)
	}
}

func TestFrozenGraphs(t *testing.T) {
	for _, name := range []string{"frozen.pb", "frozen.pbtxt"} {
		misnamed := fstest.MapFS{"dir/saved_model.pb": {Data: fixture(t, name)}}
		for _, m := range []*Model{must(Read(misnamed, "dir", nil))(t), must(Parse(fixture(t, name), nil))(t)} {
			s := m.Endpoints()
			wantEqual(t, "frozen", m.Frozen, true)
			wantEqual(t, "inputs", summary(s.Inputs), []string{"x=x:0 float32 [?,2]"})
			wantEqual(t, "outputs", summary(s.Outputs),
				[]string{"Identity=Identity:0 float32 [...]", "Identity_1=Identity_1:0 int32 [...]"})
		}
	}
	old := must(Parse([]byte(`
		node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_HALF } }
		       attr { key: "shape" value { shape {} } } }
		node { name: "unused" op: "Const" }
		node { name: "u" op: "Unique" input: "x" attr { key: "T" value { type: DT_HALF } } }`), nil))(t).Endpoints()
	wantEqual(t, "inputs", summary(old.Inputs), []string{"x=x:0 float16 [...]"})
	wantEqual(t, "outputs", summary(old.Outputs), []string{"u=u:0 float16 [...]", "u:1=u:1 int32 [...]"})
}

func TestDecodesAsTheLibraryDoes(t *testing.T) {
	var saved pb.SavedModel
	var frozen pb.GraphDef
	for name, message := range map[string]proto.Message{"stateful/saved_model.pb": &saved, "frozen.pb": &frozen} {
		if err := proto.Unmarshal(fixture(t, name), message); err != nil {
			t.Fatal(err)
		}
	}
	meta := saved.GetMetaGraphs()[0]
	for name, want := range map[string]*pb.GraphDef{"stateful": meta.GetGraphDef(), "frozen.pb": &frozen} {
		m := must(Read(fixtures, name, nil))(t)
		wantEqual(t, "functions", len(m.FunctionNames()), len(want.GetLibrary().GetFunction()))
		for _, function := range want.GetLibrary().GetFunction() {
			if name := function.GetSignature().GetName(); !proto.Equal(must(m.Function(name))(t), function) {
				t.Errorf("the function %s differs", name)
			}
		}
		if want.Library, want.DebugInfo = nil, nil; !proto.Equal(m.Graph, want) {
			t.Errorf("the graph of %s differs", name)
		}
		_, err := m.Function("absent")
		wantError(t, err, status.NotFound, `"absent"`)
	}
}

func TestParseNeedsNoOtherFile(t *testing.T) {
	wantEqual(t, "checkpoint", must(Parse(fixture(t, "composite/saved_model.pb"), nil))(t).Checkpoint, "")
	_, err := Parse(fixture(t, "keras3_saved/saved_model.pb"), nil)
	wantError(t, err, status.FailedPrecondition, "variables are in other files")
}

func BenchmarkRead(b *testing.B) {
	files := copied(b, fstest.MapFS{}, "keras3_saved", "m")
	for b.Loop() {
		must(Read(files, "m", nil))(b)
	}
}
