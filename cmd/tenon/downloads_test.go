package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/vbauerster/mpb/v8"

	"github.com/tenon-ml/tenon/vfs"
)

func TestOnlyLargeDownloadsGetABar(t *testing.T) {
	var out strings.Builder
	d := &downloads{out: &out, bars: map[string]*mpb.Bar{}}
	d.report("gs://b/small", 1, 1)
	d.report("gs://b/weights", 32<<20, 32<<20)
	d.report("gs://b/partly", 1<<20, 64<<20)
	d.finish()
	d.report("gs://b/late", 1<<20, 64<<20)
	if mustContain(t, out.String(), "weights", "32MiB of 32MiB"); strings.Contains(out.String(), "small") {
		t.Errorf("got %q", out.String())
	}
}

func TestInputsAndOutputsMayBeURLs(t *testing.T) {
	picture, err := os.ReadFile(seven)
	if err == nil {
		err = vfs.WriteFile(t.Context(), "ram://run/day=1/seven.png", picture)
	}
	if err != nil {
		t.Fatal(err)
	}
	local := t.TempDir()
	succeed(t, "run", digits, "-i", seven, "--out", local)
	succeed(t, "run", digits, "-i", "ram://run/day=1/seven.png", "--out", "ram://run/out")
	files, err := vfs.List(t.Context(), local)
	if len(files) == 0 {
		t.Fatalf("there are no outputs: %v", err)
	}
	for _, file := range files {
		want, _ := os.ReadFile(vfs.Join(local, file.Name))
		if got, err := vfs.ReadFile(t.Context(), "ram://run/out/"+file.Name); !bytes.Equal(got, want) {
			t.Errorf("%s differs: %v", file.Name, err)
		}
	}
}
