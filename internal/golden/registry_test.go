package golden

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
)

func supportedOps() []string { return slices.Concat(kernels.Registry().Names(), ir.NativeOps()) }

func TestEveryOpIsInTheCatalogue(t *testing.T) {
	for _, op := range supportedOps() {
		if _, ok := catalog.Lookup(op); !ok {
			t.Errorf("%s is not an op of TensorFlow", op)
		}
	}
}

// Goldens can't cover an op that uses files or prints, or that only a GPU runs in TensorFlow.
func TestEveryOpHasAGoldenOrATest(t *testing.T) {
	golden, named := opsInGoldens(t), namesInTests(t, "kernels", "ir", "plan")
	var without []string
	for _, op := range supportedOps() {
		if golden[op] {
			continue
		}
		if without = append(without, op); !named[op] {
			t.Errorf("%s needs a recipe in tools/golden/families, or a test in its package", op)
		}
	}
	t.Logf("%d ops have no golden: %s", len(without), strings.Join(without, " "))
}

func opsInGoldens(t *testing.T) map[string]bool {
	found := map[string]bool{}
	for _, path := range archives(t, "ops") {
		for _, r := range readArchive(t, path) {
			if len(r.Codes) > 0 {
				continue
			}
			graph := r.graph(t)
			nodes := graph.GetNode()
			for _, function := range graph.GetLibrary().GetFunction() {
				nodes = append(nodes, function.GetNodeDef()...)
			}
			for _, node := range nodes {
				found[node.GetOp()] = true
			}
		}
	}
	return found
}

// namesInTests returns the words that are whole string literals in the tests under some folders of internal.
func namesInTests(t *testing.T, folders ...string) map[string]bool {
	found, literal := map[string]bool{}, regexp.MustCompile(`"(\w+)"`)
	for _, folder := range folders {
		must(t, filepath.WalkDir(filepath.Join("..", folder), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := os.ReadFile(path)
			for _, match := range literal.FindAllSubmatch(source, -1) {
				found[string(match[1])] = true
			}
			return err
		}))
	}
	return found
}
