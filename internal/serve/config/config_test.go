package config

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func file(t *testing.T, text string) string {
	name := t.TempDir() + "/a.config"
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestReadModels(t *testing.T) {
	const text = `# The models.
model_config_list: {
  config { name: 'é' base_path: "/a" model_platform: "tensorflow"
    model_version_policy { latest { num_versions: 2 } } },
  config { name: "b" base_path: "gs://b" model_type: TENSORFLOW model_version_policy: { all: {} }
    logging_config { sampling_config { sampling_rate: 0.5 } } }
  config { name: "c" base_path: "c" model_version_policy { specific { versions: 1 versions: 3 } }
    version_labels { key: "stable" value: 1 } }
}`
	want := []Model{
		{Name: "é", BasePath: "/a", Latest: 2}, {Name: "b", BasePath: "gs://b", All: true},
		{Name: "c", BasePath: "c", Versions: []int64{1, 3}, Labels: map[string]int64{"stable": 1}},
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, form := range []string{
		text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), wide,
	} {
		models, ignored, err := ReadModels(t.Context(), file(t, form))
		if diff := cmp.Diff(want, models); diff != "" || err != nil || len(ignored) != 1 {
			t.Error(diff, ignored, err)
		}
	}
}

func TestFaultyListsAreRefused(t *testing.T) {
	list := func(config string) string { return "model_config_list {\nconfig { " + config + " } }" }
	for text, part := range map[string]string{
		"":                          "want model_config_list",
		`{"model_config_list": {}}`: "protobuf's text form",
		"model_config_list {":       "unexpected EOF",
		list(`nme: "a"`):            "line 2:10",
		list(`base_path: "a"`):      "has no name",
		list(`name: "a"`):           "has no base path",
		list(`model_type: OTHER`):   "want TENSORFLOW",
		list(`name: "a" base_path: "a" } config { name: "a" base_path: "b"`): "twice",
	} {
		_, _, err := ReadModels(t.Context(), file(t, text))
		statustest.Want(t, err, status.InvalidArgument, "a.config", part)
	}
	statustest.Want(t, Check([]Model{{Name: "a", BasePath: "a", All: true, Latest: 1}}), status.InvalidArgument,
		"several")
}

func TestReadBatching(t *testing.T) {
	got, err := ReadBatching(t.Context(), file(t, `max_batch_size { value: 128 } batch_timeout_micros { value: 500 }
		num_batch_threads { value: 2 } allowed_batch_sizes: [8, 32] pad_variable_length_inputs: true
		enable_large_batch_splitting { value: true } max_execution_batch_size { value: 32 }`))
	want := BatchingFile{
		Batching{MaxRows: 32, Wait: 500 * time.Microsecond, Sizes: []int{8, 32}}, 2,
		[]string{"pad_variable_length_inputs"},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	_, err = ReadBatching(t.Context(), file(t, "max_batch_size { value: 0 }"))
	statustest.Want(t, err, status.InvalidArgument, "max_batch_size is 0")
}

func TestFaultyServerFilesAreRefused(t *testing.T) {
	_, err := ReadTLS(t.Context(), file(t, `server_key: "server.key" server_cert: "server.pem"`))
	statustest.Want(t, err, status.InvalidArgument, "the PEM text itself")
	_, err = ReadMonitoring(t.Context(), file(t, `prometheus_config { enable: true path: "metrics" }`))
	statustest.Want(t, err, status.InvalidArgument, "slash")
}
