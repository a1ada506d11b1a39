package tenon_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/durable/durabletest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/session"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// versioned returns an endpoint that gives a number twice: from its graph and from a variable.
func versioned(t *testing.T, version int) tenon.Endpoint {
	v := eager.NewVariable(eager.NewScope(t.Context()), "version", version)
	body := func(s *eager.Scope, _ []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{v.Read(s), op.Const(s, version)}
	}
	return tenon.Endpoint{Outputs: []string{"variable", "graph"}, Body: body}
}

func versionIn(t *testing.T, dir string) int {
	out := must(must(tenon.Load(t.Context(), dir)).Run(t.Context(), nil))
	graph, variable := must(tensor.Data[int32](out["graph"]))[0], must(tensor.Data[int32](out["variable"]))[0]
	if graph != variable {
		t.Fatalf("the graph of version %d has the variable of %d", graph, variable)
	}
	return int(graph)
}

func mustSave(t *testing.T, dir string, endpoints ...tenon.Endpoint) {
	t.Helper()
	if err := tenon.Save(t.Context(), dir, endpoints...); err != nil {
		t.Fatal(err)
	}
}

func TestAFineTunedModelIsSavedWithItsNewWeights(t *testing.T) {
	for _, name := range tunable {
		from, dir, s := filepath.Join("testdata/finetuning", name), t.TempDir(), eager.NewScope(t.Context())
		model, inputs := must(tenon.Load(t.Context(), from+"/model")), readGroup(t, from+"/golden", "input/")
		for _, v := range model.Variables() {
			v.Assign(s, op.Mul(s, v, 1.5))
		}
		mustSave(t, dir, must(model.Signature(t.Context(), "")).Endpoint())
		saved := must(tenon.Load(t.Context(), dir))
		wantClose(t, must(saved.Run(t.Context(), inputs)), must(model.Run(t.Context(), inputs)))
		got, want := namesOf(saved.TrainableVariables()), namesOf(model.TrainableVariables())
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: the trainable variables are %q, and were %q", name, got, want)
		}
	}
}

func TestTablesAreSavedWithoutTheirAssets(t *testing.T) {
	dir, model := t.TempDir(), must(tenon.Load(t.Context(), "testdata/savedmodels/stateful"))
	mustSave(t, dir, must(model.Signature(t.Context(), "")).Endpoint())
	inputs := tenon.Tensors{"word": must(tensor.From([]string{"one", "zero"}))}
	out := must(must(tenon.Load(t.Context(), dir)).Run(t.Context(), inputs))
	wantClose(t, out, tenon.Tensors{"seen": must(tensor.From([]int64{7, 0})),
		"scale": must(tensor.From([]float32{1, 0}))})
}

func TestASessionSavesAllOfAModelsState(t *testing.T) {
	ctx, dir, s := t.Context(), t.TempDir(), eager.NewScope(t.Context())
	calls := eager.NewVariable(s, "calls", 0)
	table := s.Execute(nil, "MutableHashTableV2", nil, eager.Attr{Name: "shared_name", Value: t.Name()},
		eager.Attr{Name: "key_dtype", Value: tensor.String}, eager.Attr{Name: "value_dtype", Value: tensor.Int32})[0]
	count := func(s *eager.Scope, _ []*eager.Handle) []*eager.Handle {
		tens := op.Add(s, s.Execute(nil, "LookupTableFindV2", []eager.Operand{table, "tens", 0})[0], 10)
		s.Execute(nil, "LookupTableInsertV2", []eager.Operand{table, "tens", tens})
		calls.Assign(s, op.Add(s, calls, 1))
		return []*eager.Handle{op.Add(s, tens, calls)}
	}
	count(s, nil)
	mustSave(t, dir, tenon.Endpoint{Outputs: []string{"count"}, Body: count})
	prefix := filepath.Join(dir, "variables", "variables")
	objects := readGroup(t, prefix, "_CHECKPOINTABLE")

	loaded := must(session.Load(ctx, dir, nil, session.WithFileAccess(dir)))
	defer loaded.Close() //nolint:errcheck // Its runs are over.
	g := loaded.Graph()
	must(loaded.Run(ctx, nil, nil, g.Node("serving_default_call")))
	must(loaded.Run(ctx, session.Feeds{g.Output("saver_filename:0"): must(tensor.From(prefix))},
		[]graph.Output{g.Output("save/saved:0")}))

	wantClose(t, must(must(tenon.Load(ctx, dir)).Run(ctx, nil)), tenon.Tensors{"count": must(tensor.From(int32(33)))})
	encoded := func(group tenon.Tensors) []string { return must(tensor.Data[string](group["_OBJECT_GRAPH"])) }
	if !slices.Equal(encoded(readGroup(t, prefix, "_CHECKPOINTABLE")), encoded(objects)) {
		t.Error("the session changed the checkpoint's object graph")
	}
}

func TestReleasedModelsLoad(t *testing.T) {
	models := must(filepath.Glob("testdata/released/*/*/model"))
	if len(models) == 0 {
		t.Error("there are no released models")
	}
	for _, dir := range models {
		model, golden := must(tenon.Load(t.Context(), dir)), filepath.Join(filepath.Dir(dir), "golden")
		for _, key := range model.Signatures() {
			got := must(must(model.Signature(t.Context(), key)).Run(t.Context(), readGroup(t, golden, key+"/input/")))
			wantClose(t, got, readGroup(t, golden, key+"/output/"))
		}
	}
}

func TestAKillLeavesOneModelWhole(t *testing.T) {
	durabletest.Kill(t,
		func(dir string, version int) error {
			return tenon.Save(t.Context(), dir+"/model", versioned(t, version))
		},
		func(dir string) int { return versionIn(t, dir+"/model") })
}

func TestAModelThatWasSetAsideIsFound(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "model")
	mustSave(t, durable.Beside(dir, "old"), versioned(t, 1))
	mustSave(t, durable.Beside(dir, "new"), versioned(t, 2))
	before := versionIn(t, dir)
	mustSave(t, dir, versioned(t, 3))
	if got := fmt.Sprint(before, versionIn(t, dir), must(os.ReadDir(parent))); got != "1 3 [d model/]" {
		t.Errorf("got %s", got)
	}
}

func TestSaveDestroysNothingButAModel(t *testing.T) {
	for _, withModel := range []bool{false, true} {
		dir := t.TempDir()
		if withModel {
			mustSave(t, dir, versioned(t, 1))
		}
		notes := filepath.Join(dir, map[bool]string{false: "assets", true: "notes"}[withModel])
		if err := os.WriteFile(notes, []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
		wantError(t, tenon.Save(t.Context(), dir, versioned(t, 2)), status.FailedPrecondition, filepath.Base(notes))
		wantError(t, tenon.Save(t.Context(), notes, versioned(t, 2)), status.FailedPrecondition,
			"other than a folder")
		if got := string(must(os.ReadFile(notes))); got != "mine" {
			t.Errorf("got %q", got)
		}
	}
}

func TestSaveRefusesBadEndpoints(t *testing.T) {
	dir, good := filepath.Join(t.TempDir(), "model"), versioned(t, 1)
	x := tenon.Spec{Key: "x", DType: tensor.Float32}
	for text, change := range map[string]func(e *tenon.Endpoint){
		"needs a body":        func(e *tenon.Endpoint) { e.Body = nil },
		"the body gave 2":     func(e *tenon.Endpoint) { e.Outputs = e.Outputs[:1] },
		"each output needs":   func(e *tenon.Endpoint) { e.Outputs = []string{"y", "y"} },
		"each input needs":    func(e *tenon.Endpoint) { e.Inputs = []tenon.Spec{x, x} },
		`input "x" can't be`:  func(e *tenon.Endpoint) { e.Inputs = []tenon.Spec{{Key: "x"}} },
		"TensorFlow reserves": func(e *tenon.Endpoint) { e.Key = "__saved_model_init_op" },
		"two endpoints have":  func(e *tenon.Endpoint) { e.Key = "serving_default" },
		"must be a bool scalar": func(e *tenon.Endpoint) {
			e.Body = func(s *eager.Scope, _ []*eager.Handle) []*eager.Handle {
				_, err := s.While(func(s *eager.Scope, _ []*eager.Handle) *eager.Handle { return op.Const(s, 1) },
					func(_ *eager.Scope, in []*eager.Handle) []*eager.Handle { return in }, 1)
				return []*eager.Handle{eager.Poison(err)}
			}
		},
	} {
		bad := good
		bad.Key = "other"
		change(&bad)
		wantError(t, tenon.Save(t.Context(), dir, good, bad), status.InvalidArgument, text)
	}
	wantError(t, tenon.Save(t.Context(), dir), status.InvalidArgument, "no endpoints")
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused save made its folder")
	}
}
