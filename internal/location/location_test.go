package location_test

import (
	"path/filepath"
	"testing"

	"github.com/tenon-ml/tenon/internal/location"
)

func TestJoinKeepsToTheHost(t *testing.T) {
	for _, c := range [][3]string{
		{"gs://b", "x", "gs://b/x"}, {"GS://b/a//", "./x/", "gs://b/a/x"}, {"gs://b/a", "../../c/x", "gs://b/c/x"},
		{"gs://b/", "", "gs://b"}, {"ram:///a", "b", "ram:///a/b"}, {"a/b", "../c", "a/c"},
		{"a/gs://b", "c", "a/gs:/b/c"},
	} {
		if got := location.Join(c[0], c[1]); got != c[2] {
			t.Errorf("%q and %q give %q, want %q", c[0], c[1], got, c[2])
		}
	}
	for name, want := range map[string]string{
		"gs://b/a/x": "gs://b/a", "gs://b/a": "gs://b", "gs://b": "gs://b", "a": ".",
	} {
		if got := location.Dir(name); got != want {
			t.Errorf("the folder of %q is %q, want %q", name, got, want)
		}
	}
}

func TestLocalNames(t *testing.T) {
	for name, want := range map[string]string{
		"a/b": "a/b", "file:///a b%20": "/a b%20", "FILE://localhost/a": "/a", "c://a": "c://a", "./s3://a": "./s3://a",
		"file://other/a": "", "s3://a": "",
	} {
		if got, ok := location.Local(name); filepath.ToSlash(got) != want || ok != (want != "") {
			t.Errorf("%q gives %q and %v, want %q", name, got, ok, want)
		}
	}
}
