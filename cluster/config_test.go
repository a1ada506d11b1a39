package cluster

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestReadingTFConfig(t *testing.T) {
	want := Config{Cluster: Spec{"ps": {"[::1]:1"}, "worker": {"", "", "b:2"}}, Job: "worker", Task: 2}
	const jobs = `"cluster": {"ps": ["[::1]:1"], "worker": {"2": "b:2"}}`
	for _, text := range []string{
		`{` + jobs + `, "task": {"type": "worker", "index": 2}, "environment": "cloud"}`,
		"\ufeff{\r\n" + jobs + `, "task": {"type": "worker", "index": "2"}}` + "\r\n",
	} {
		t.Setenv("TF_CONFIG", text)
		got, err := FromEnv()
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
	t.Setenv("TF_CONFIG", " ")
	_, err := FromEnv()
	statustest.Want(t, err, status.NotFound, "TF_CONFIG")
}

func TestBadConfigs(t *testing.T) {
	for text, part := range map[string]string{
		`{'cluster': {}}`:                           "want JSON such as",
		`{"worker": ["a:1"]}`:                       `{"cluster":`,
		`{"cluster": {}}`:                           "no tasks",
		`{"cluster": {"worker": "a:1"}}`:            `job "worker" is not a list`,
		`{"cluster": {"worker": ["a"]}}`:            "want host:port",
		`{"cluster": {"worker": ["a:99999"]}}`:      "want host:port",
		`{"cluster": {"worker": ["grpc://a:1"]}}`:   "want host:port",
		`{"cluster": {"a/b": ["a:1"]}}`:             `named "a/b"`,
		`{"cluster": {"w": {"9999999999": "a:1"}}}`: "want an index below",

		`{"cluster": {"w": ["a:1"]}, "task": {"index": 0.5}}`: "whole number",
	} {
		_, err := parseConfig(text)
		statustest.Want(t, err, status.InvalidArgument, part)
	}
}
