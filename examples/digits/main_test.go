package main

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/status"
)

func TestReadsTheSample(t *testing.T) {
	for _, args := range [][]string{nil, {"seven.png"}} {
		var out strings.Builder
		if err := run(t.Context(), args, &out); err != nil {
			t.Fatal(err)
		}
		// TensorFlow gives 0.9999947.
		if want := "This is a 7, with probability 0.99999.\n"; out.String() != want {
			t.Errorf("%q: got %q, want %q", args, out.String(), want)
		}
	}
}

func TestRefusesAnotherSize(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 28, 28))); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "large.png")
	if err := os.WriteFile(path, picture.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	err := run(t.Context(), []string{path}, new(bytes.Buffer))
	if status.CodeOf(err) != status.InvalidArgument || !strings.Contains(err.Error(), "[?,8,8,1]") {
		t.Errorf("got %v, want an error that gives the model's shape", err)
	}
}
