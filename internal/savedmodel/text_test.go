package savedmodel

import (
	"encoding/binary"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/status"
)

func TestTextAsEditorsSaveIt(t *testing.T) {
	text := string(fixture(t, "frozen.pbtxt"))
	want := must(Parse(fixture(t, "frozen.pb"), nil))(t).Graph
	wide := func(order binary.ByteOrder) string {
		return string(must(binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+text))))(t))
	}
	for name, variant := range map[string]string{
		"plain": text, "mark": "\ufeff" + text, "crlf": strings.ReplaceAll(text, "\n", "\r\n"),
		"comments": "\n# It's a graph {\n\n" + text, "utf-16le": wide(binary.LittleEndian),
		"utf-16be": wide(binary.BigEndian),
	} {
		if m, err := Parse([]byte(variant), nil); err != nil || !proto.Equal(m.Graph, want) {
			t.Errorf("%s: the graph differs, or %v", name, err)
		}
	}
}

func TestTextFromANewerTensorFlow(t *testing.T) {
	m := must(Read(fstest.MapFS{"saved_model.pbtxt": {Data: []byte(`
		saved_model_schema_version: 1
		novelty { kind: NEW_KIND items: [1, 2] }
		meta_graphs {
		  graph_def { node { name: "DT_NAME" op: "NoOp" hint: "x" experimental_type { type_id: TFT_NEW }
		                     attr { key: "T" value { type: DT_FLOAT2_E1M0 } } } }
		  collection_def { key: "other" value { any_list { value { [type.googleapis.com/new.Thing] { a: 1 } } } } }
		  collection_def { key: "saved_model_assets" value { any_list { value {
		    [type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { name: "a" } filename: "a.txt" } } } } }
		}`)}}, ".", nil))(t)
	node := m.Graph.GetNode()[0]
	wantEqual(t, "name", node.GetName(), "DT_NAME")
	wantEqual(t, "dtype", node.GetAttr()["T"].GetType().String(), unknownEnum)
	wantEqual(t, "assets", m.Assets, map[string]string{"a:0": "assets/a.txt"})
}

func TestBadText(t *testing.T) {
	_, err := Parse([]byte("node {\n name: 3 }"), nil)
	wantError(t, err, status.DataLoss, "line 2")
	_, err = Parse([]byte("node { "+strings.Repeat("a {", 1<<20)), nil)
	wantError(t, err, status.DataLoss, "depth limit")
}
