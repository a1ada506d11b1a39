package faults

import (
	"context"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// subject is a model that TensorFlow saved, with inputs for it.
type subject struct {
	name, path string
	inputs     tenon.Tensors
	changes    bool // A run changes its state.
}

func subjects() []subject {
	const testdata = "../../testdata/"
	from := func(value any) *tensor.Tensor { return must(tensor.From(value)) }
	words := tenon.Tensors{"word": from([]string{"one", "zero"})}
	sparse := tenon.Tensors{
		"x.indices": from([][]int64{{0, 1}}), "x.values": from([]float32{2}), "x.dense_shape": from([]int64{1, 4}),
	}
	digit := tenon.Tensors{"image": must(tensor.FromSlice(slices.Repeat([]float32{0, 255, 90, 7}, 16), 1, 8, 8, 1))}
	all := []subject{
		{"digits", "../../examples/digits/model", digit, false},
		{"assets", testdata + "savedmodels/stateful", words, true},
		{"tables", testdata + "savedmodels/tables", words, true},
		{"version 1", testdata + "savedmodels/version1", sparse, false},
		{"text", testdata + "savedmodels/version1_text", sparse, false},
	}
	for _, name := range []string{"control", "recurrent"} {
		dir, inputs := testdata+"finetuning/"+name, tenon.Tensors{}
		golden := must(checkpoint.Open(context.Background(), dir+"/golden"))
		for _, entry := range golden.Entries() {
			if key, ok := strings.CutPrefix(entry.Key, "input/"); ok {
				inputs[key] = must(golden.Read(entry.Key))
			}
		}
		all = append(all, subject{name, dir + "/model", must(inputs, golden.Close()), false})
	}
	return all
}

// countingFS knows how many of its files are open.
type countingFS struct {
	fstest.MapFS
	open *atomic.Int64
}

type countedFile struct {
	fs.File
	open *atomic.Int64
}

func (c countingFS) Open(name string) (fs.File, error) {
	file, err := c.MapFS.Open(name)
	if err != nil {
		return nil, err
	}
	c.open.Add(1)
	return countedFile{file, c.open}, nil
}

func (f countedFile) Close() error {
	f.open.Add(-1)
	return f.File.Close()
}

func inMemory(dir string) countingFS {
	files, source := fstest.MapFS{}, os.DirFS(dir)
	must(0, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = &fstest.MapFile{Data: must(fs.ReadFile(source, name))}
		}
		return err
	}))
	return countingFS{files, new(atomic.Int64)}
}

// damages change a file's content at a position.
var damages = map[string]func(data []byte, at int, rng *rand.Rand) []byte{
	"cut": func(data []byte, at int, _ *rand.Rand) []byte { return data[:at] },
	"flip": func(data []byte, at int, rng *rand.Rand) []byte {
		data = slices.Clone(data)
		data[at] ^= []byte{1 << rng.IntN(8), byte(1 + rng.IntN(255))}[rng.IntN(2)]
		return data
	},
}

// loadAndRun has a deadline, since a changed constant can make a valid loop endless.
func loadAndRun(t *testing.T, files fs.FS, inputs tenon.Tensors) (tenon.Tensors, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	model, err := tenon.LoadFS(ctx, files, ".")
	if err != nil {
		return nil, err
	}
	return model.Run(ctx, inputs)
}

func TestDamagedFilesGiveAnErrorOrTheRightAnswer(t *testing.T) {
	watchLeaks(t)
	tally := map[string]int{}
	for i, c := range subjects() {
		t.Run(c.name, func(t *testing.T) { c.damageEachFile(t, random(i), tally) })
	}
	for _, key := range slices.Sorted(maps.Keys(tally)) {
		t.Log(key, tally[key])
	}
}

func (c subject) damageEachFile(t *testing.T, rng *rand.Rand, tally map[string]int) {
	files := inMemory(c.path)
	want := must(loadAndRun(t, files, c.inputs))
	for _, name := range slices.Sorted(maps.Keys(files.MapFS)) {
		file, kind := files.MapFS[name], kindOf(name)
		whole := file.Data
		for _, damage := range slices.Sorted(maps.Keys(damages)) {
			for _, at := range rng.Perm(len(whole))[:min(len(whole), tries(kind, damage))] {
				file.Data = damages[damage](whole, at, rng)
				got, err := loadAndRun(t, files, c.inputs)
				outcome, allowed := judge(kind, damage, err, allSame(got, want))
				if tally[kind+", "+damage+": "+outcome]++; !allowed || files.open.Load() != 0 {
					t.Errorf("%s, %s at %d: %s (%v), with %d files open", name, damage, at, outcome, err,
						files.open.Swap(0))
				} else if outcome == "deadline" {
					t.Logf("%s, %s at %d, after %q: %v", name, damage, at, file.Data[max(at-60, 0):at], err)
				}
			}
		}
		file.Data = whole
	}
}

func kindOf(name string) string {
	switch {
	case strings.HasPrefix(name, "saved_model."):
		return "graph"
	case strings.HasPrefix(name, "assets/"):
		return "asset"
	case path.Ext(name) == ".index":
		return "index"
	case strings.HasPrefix(name, "variables/"):
		return "data"
	}
	return name
}

// tries gives the most to what no checksum stops, and so reaches the most code.
func tries(kind, damage string) int {
	if kind == "graph" && damage == "flip" {
		return 30 * *scale
	}
	return 2 * *scale
}

func judge(kind, damage string, err error, right bool) (outcome string, allowed bool) {
	checked := kind == "index" || kind == "data"
	switch code := status.CodeOf(err); {
	case right: // The byte means nothing, or is in a part that the signature doesn't use.
		return "same answer", !checked || damage != "cut"
	case err == nil:
		return "other answer", kind == "asset" || kind == "graph" && damage == "flip"
	case code == status.DeadlineExceeded:
		return "deadline", kind == "graph"
	case checked:
		return "error", code == status.DataLoss
	default:
		return "error", code != status.Internal && code != status.Unknown && kind != "fingerprint.pb"
	}
}
