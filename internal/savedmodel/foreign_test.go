package savedmodel

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-ml/tenon/status"
)

func TestSaysWhatAFileIs(t *testing.T) {
	const invalid, loss = status.InvalidArgument, status.DataLoss
	from := func(name string) string { return string(fixture(t, name)) }
	for _, c := range []struct {
		name, content string
		code          status.Code
		text          string
	}{
		{"m.keras", from("foreign/net.keras"), invalid, `keras.saving.load_model("m.keras").export("DIR")`},
		{"m", from("foreign/net.keras"), invalid, "a Keras model"},
		{"m", from("foreign/net.tflite"), invalid, "TensorFlow Lite"},
		{"m", from("foreign/net.json"), invalid, "configuration of a Keras model"},
		{"m", from("foreign/checkpoint/model.index"), invalid, "exported first"},
		{"m", from("foreign/checkpoint/model.meta"), invalid, "exported first"},
		{"m.data-00000-of-00001", "\x00\x00\x80\x3f", invalid, "exported first"},
		{"m", `model_checkpoint_path: "model"`, invalid, "exported first"},
		{"m", "\x89HDF\r\n\x1a\n", invalid, `load_model("m")`},
		{"m.weights.h5", "\x89HDF\r\n\x1a\n", invalid, "the model's code"},
		{"m", "\x08\x07\x12\x07pytorch\x3a\x02\x12\x00", invalid, "ONNX"},
		{"m", "PK\x03\x04archive/data.pkl", invalid, "PyTorch"},
		{"m", "PK\x03\x04model/saved_model.pb", invalid, "zip archive"},
		{"m", "\x1f\x8b\x08", invalid, "tar -xzf"},
		{"m", strings.Repeat("\x00", 257) + "ustar", invalid, "unpack"},
		{"m", `{"format": "graph-model", "modelTopology": {}}`, invalid, "TensorFlow.js"},
		{"m", "\n\n<!DOCTYPE html>\n<html>", invalid, "HTML"},
		{"fingerprint.pb", from("stateful/fingerprint.pb"), invalid, "the folder that holds it"},
		{"m", lfsPointer, loss, "git lfs pull"},
		{"m", "", loss, "empty"},
		{"m", "hello", loss, `begins with "hello"`},
		{"m", from("frozen.pb")[:500], loss, "GraphDef is damaged or cut short"},
		{"m", from("stateful/saved_model.pb")[:9000], loss, "SavedModel is damaged or cut short"},
	} {
		_, err := Read(fstest.MapFS{c.name: {Data: []byte(c.content)}}, c.name, nil)
		wantError(t, err, c.code, c.name, c.text)
	}
}

func TestSaysWhatAFolderIs(t *testing.T) {
	for _, c := range []struct {
		name string
		code status.Code
		text string
	}{
		{"absent", status.NotFound, "no model at absent"},
		{".", status.NotFound, "give the model inside it: composite, frozen.pb, frozen.pbtxt, "},
		{"stateful/variables", status.NotFound, "give the folder above it, stateful"},
		{"foreign", status.InvalidArgument, "foreign/net.keras is a Keras model"},
		{"foreign/checkpoint", status.InvalidArgument, "exported first"},
		{"foreign/checkpoint/model", status.InvalidArgument, "exported first"},
	} {
		_, err := Read(fixtures, c.name, nil)
		wantError(t, err, c.code, c.text)
	}
	_, err := Read(fstest.MapFS{"m/config.json": {}, "m/model.weights.h5": {}}, "m", nil)
	wantError(t, err, status.InvalidArgument, "unpacked Keras model")
	_, err = Read(fstest.MapFS{"m/a.txt": {}, "m/b.txt": {}}, "m", nil)
	wantError(t, err, status.NotFound, "only a.txt, b.txt")
}

func TestRefusesBadAssets(t *testing.T) {
	files := copied(t, fstest.MapFS{}, "stateful", "m")
	files["m/assets/words.txt"].Data = []byte(lfsPointer)
	_, err := Read(files, "m", nil)
	wantError(t, err, status.DataLoss, "m/assets/words.txt is a Git LFS pointer")

	files["m/saved_model.pb"].Data = []byte(`meta_graphs { asset_file_def { filename: "../../other" } }`)
	_, err = Read(files, "m", nil)
	wantError(t, err, status.PermissionDenied, "outside the model's folder")
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{
		"frozen.pb", "frozen.pbtxt", "reshaping/saved_model.pb", "keras3_saved/saved_model.pb",
		"composite/saved_model.pb", "stateful/saved_model.pb",
	} {
		f.Add(fixture(f, name))
	}
	files := copied(f, fstest.MapFS{}, "keras3_saved", "m")
	f.Fuzz(func(t *testing.T, data []byte) {
		files["m/saved_model.pb"].Data = data
		m, err := Read(files, "m", nil)
		if err != nil {
			if status.CodeOf(err) == status.Unknown {
				t.Errorf("the error has no code: %v", err)
			}
			return
		}
		m.Endpoints()
		for _, name := range m.FunctionNames() {
			if _, err := m.Function(name); err != nil {
				wantError(t, err, status.DataLoss, "damaged")
			}
		}
	})
}
