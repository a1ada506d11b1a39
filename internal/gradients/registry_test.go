package gradients

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/kernels"
)

// registeredInTensorFlow maps the ops of its registry to "rule" or "none".
func registeredInTensorFlow(t *testing.T) map[string]string {
	text, err := os.ReadFile(filepath.Join(goldenFolder, "registered.txt"))
	if err != nil {
		t.Fatal(err)
	}
	kinds := map[string]string{}
	for line := range strings.Lines(string(text)) {
		op, kind, _ := strings.Cut(strings.TrimSpace(line), " ")
		kinds[op] = kind
	}
	if kinds["MatMul"] != "rule" || kinds["Shape"] != "none" {
		t.Fatalf("the list of %d ops is malformed", len(kinds))
	}
	return kinds
}

func builtIn() table {
	t := table{}
	addFamilies(t)
	return t
}

func TestEveryOpThatTensorFlowDifferentiatesHasARule(t *testing.T) {
	rules := builtIn()
	for op, kind := range registeredInTensorFlow(t) {
		if kernels.Registry().Has(op) && rules[op] == nil {
			t.Errorf("%s has a kernel and no rule; TensorFlow registers %q for it", op, kind)
		}
	}
}
