package savedmodel

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

func TestBindsTheWeightsOfKeras3(t *testing.T) {
	for _, name := range []string{"keras3_saved", "keras3_exported"} {
		m := must(Read(fixtures, name, nil))(t)
		checkpoint := must(bundle.Open(fixtures, m.Checkpoint))(t)
		var weights []float64
		for _, node := range m.Graph.GetNode() {
			if node.GetName() == nodeOf(m.Signatures["serving_default"].Outputs[0].Name) {
				for _, input := range node.GetInput()[1:] {
					weights = append(weights, must(checkpoint.Read(m.VariableKeys[input].Key))(t).Float(0))
				}
			}
		}
		wantEqual(t, name, weights, []float64{1, 2, 3, 4})
		wantEqual(t, "untraced", m.Untraced, "")
		wantEqual(t, "init ops", m.InitOps, []string{"NoOp"})
		if err := checkpoint.Close(); err != nil {
			t.Error(err)
		}
	}
	files := copied(t, fstest.MapFS{}, "keras3_saved", "m")
	delete(files, "m/variables/variables.index")
	_, err := Read(files, "m", nil)
	wantError(t, err, status.NotFound, "m/variables/variables.index is missing")
}

func TestTracesSavers(t *testing.T) {
	for _, name := range []string{"version1", "version1_text"} {
		m := must(Read(fixtures, name, nil))(t)
		wantEqual(t, "variables", m.VariableKeys, map[string]Source{
			"bias": {Key: "bias"}, "rows/part_0": {"rows", "5 2 0,3:0,2"}, "rows/part_1": {"rows", "5 2 3,2:0,2"},
		})
		wantEqual(t, "tables", m.Tables, []Table{{"ids", Source{Key: "ids-keys"}, Source{Key: "ids-values"}}})
		wantEqual(t, "saver", *m.Saver, Saver{"save/Const:0", "save/restore_all", "save/Identity:0"})
		wantEqual(t, "assets", m.Assets, map[string]string{"asset:0": name + "/assets/words.txt"})
		wantEqual(t, "untraced", m.Untraced, "")
	}
	m := must(Read(fixtures, "stateful", nil))(t)
	wantEqual(t, "variables", m.VariableKeys, map[string]Source{"scale": {Key: "scale/.ATTRIBUTES/VARIABLE_VALUE"}})
	wantEqual(t, "tables", m.Tables, []Table{
		{"seen", Source{Key: "seen/.ATTRIBUTES/table-keys"}, Source{Key: "seen/.ATTRIBUTES/table-values"}},
	})
	wantEqual(t, "untraced", m.Untraced, "")

	m = must(Read(fixtures, "reshaping", nil))(t)
	if len(m.VariableKeys) > 0 || !strings.Contains(m.Untraced, `"save/Assign"`) || m.Checkpoint == "" {
		t.Errorf("a reshaping saver gives %v, %q and %q", m.VariableKeys, m.Untraced, m.Checkpoint)
	}
}

// withRestore reads a model whose restore op is the node "restore" among nodes, which may use a variable "v", the
// prefix "file" and the checkpoint's tensor "read".
func withRestore(nodes string) (*Model, error) {
	text := `meta_graphs { saver_def { filename_tensor_name: "file:0" restore_op_name: "restore" } graph_def {
		node { name: "file" op: "Placeholder" }
		node { name: "v" op: "VarHandleOp" attr { key: "shared_name" value { s: "shared" } } }
		node { name: "keys" op: "Const"
		       attr { key: "value" value { tensor { dtype: DT_STRING tensor_shape { dim { size: 1 } }
		                                            string_val: "k" } } } }
		node { name: "specs" op: "Const"
		       attr { key: "value" value { tensor { dtype: DT_STRING tensor_shape { dim { size: 1 } } } } } }
		node { name: "read" op: "RestoreV2" input: ["file", "keys", "specs"]
		       attr { key: "dtypes" value { list { type: DT_FLOAT } } } }` + nodes + "}}"
	return Read(fstest.MapFS{"saved_model.pbtxt": {Data: []byte(text)}}, ".", nil)
}

func TestNodesOfOneVariableShareItsKey(t *testing.T) {
	m := must(withRestore(`
		node { name: "twin" op: "VarHandleOp" attr { key: "shared_name" value { s: "shared" } } }
		node { name: "other" op: "VarHandleOp" }
		node { name: "restore" op: "AssignVariableOp" input: ["v", "read"] }`))(t)
	wantEqual(t, "variables", m.VariableKeys, map[string]Source{"v": {Key: "k"}, "twin": {Key: "k"}})
}

func TestSaysWhatItCannotTrace(t *testing.T) {
	// Each function calls the next ten times.
	exploding := `node { name: "restore" op: "f0" } library { function { signature { name: "f12" } }`
	for i := range 12 {
		exploding += fmt.Sprintf(`function { signature { name: "f%d" }`, i)
		for j := range 10 {
			exploding += fmt.Sprintf(`node_def { name: "n%d" op: "f%d" }`, j, i+1)
		}
		exploding += "}"
	}
	for nodes, why := range map[string]string{
		`node { name: "restore" op: "AssignAddVariableOp" input: ["v", "read"] }`:        "effects",
		`node { name: "restore" op: "CustomRestore" input: "file" }`:                     "effects",
		`node { name: "restore" op: "AssignVariableOp" input: ["v", "restore"] }`:        "straight into a variable",
		`node { name: "restore" op: "LookupTableImportV2" input: ["v", "read", "read"]}`: "straight into a table",
		`node { name: "restore" op: "RestoreV2" input: ["keys", "keys", "specs"] }`:      "another file",
		`node { name: "restore" op: "f" }
		 library { function { signature { name: "f" } node_def { name: "again" op: "f" } } }`: "too deeply",
		exploding + "}": "most nodes",
	} {
		if got := must(withRestore(nodes))(t).Untraced; !strings.Contains(got, why) {
			t.Errorf("Untraced is %q, want %q in it", got, why)
		}
	}
	_, err := withRestore(`node { name: "restore" op: "NoOp" input: "^absent" }`)
	wantError(t, err, status.InvalidArgument, `"absent"`)
}

func TestMatchesObjectsByPath(t *testing.T) {
	var own pb.SavedObjectGraph
	var stored pb.TrackableObjectGraph
	for _, err := range []error{
		prototext.Unmarshal([]byte(`
			nodes { children { local_name: "w" node_id: 1 } children { local_name: "adam" node_id: 2 }
			        children { local_name: "new" node_id: 4 } children { local_name: "bad" node_id: 99 } }
			nodes { children { local_name: "root" node_id: 0 } }
			nodes { slot_variables { original_variable_node_id: 1 slot_name: "m" slot_variable_node_id: 3 } }
			nodes {} nodes {}`), &own),
		prototext.Unmarshal([]byte(`
			nodes { children { local_name: "adam" node_id: 1 } children { local_name: "w" node_id: 3 }
			        children { local_name: "bad" node_id: -1 } }
			nodes { slot_variables { original_variable_node_id: 3 slot_name: "m" slot_variable_node_id: 2 } }
			nodes {} nodes { children { local_name: "root" node_id: 0 } }`), &stored),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	g := objectGraph{nodes: own.GetNodes()}
	wantEqual(t, "pairs", g.match(stored.GetNodes()), map[int32]int32{0: 0, 1: 3, 2: 1, 3: 2})
}

func TestRestoresAHubModuleAsPythonDoes(t *testing.T) {
	m := must(Read(fixtures, "hub_module", nil))(t)
	wantEqual(t, "tags", m.Tags, nil)
	wantEqual(t, "variables", m.VariableKeys, map[string]Source{
		"bias": {Key: "bias"}, "rows/part_0": {"rows", "3 1 0,2:0,1"}, "rows/part_1": {"rows", "3 1 2,1:0,1"},
	})
	wantEqual(t, "checkpoint", m.Checkpoint, "hub_module/variables/variables")
	wantEqual(t, "init ops", m.InitOps, []string{"key_value_init/LookupTableImportV2"})
}

func TestIgnoresTheSaverOfAFrozenGraph(t *testing.T) {
	const start = `meta_graphs { saver_def { restore_op_name: "restore" } graph_def { node { name: "w" op: `
	if m := must(Parse([]byte(start+`"Const" }}}`), nil))(t); m.Saver != nil || m.Checkpoint != "" {
		t.Errorf("got the saver %v and the checkpoint %q", m.Saver, m.Checkpoint)
	}
	_, err := Parse([]byte(start+`"VariableV2" }}}`), nil)
	wantError(t, err, status.InvalidArgument, `"restore"`)
}
