package gradients

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/catalog"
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

func TestEveryRuleIsChecked(t *testing.T) {
	// The first three have no result that could have a gradient, and the last gives an error.
	covered := map[string]bool{"ArgMax": true, "ArgMin": true, "LoopCond": true, "PreventGradient": true}
	original := maps.Clone(rules())
	defer maps.Copy(rules(), original)
	for op, rule := range original {
		rules()[op] = func(c *Call) []*eager.Handle {
			covered[op] = true
			return rule(c)
		}
	}
	s := eager.NewScope(t.Context())
	for _, g := range readGoldens(t) {
		g.gradients(t, s, g.arguments(s, g.Inputs), wrapAll(g.Seeds))
	}
	// These check the rules for which TensorFlow's tape gives no golden.
	t.Run("curves", TestRulesBeyondTensorFlow)
	t.Run("tensor arrays", TestTensorArrays)
	t.Run("retired ops", TestRetiredOps)
	t.Run("gamma samples", TestGammaSamples)
	kinds := registeredInTensorFlow(t)
	for op, rule := range builtIn() {
		isNone := reflect.ValueOf(rule).Pointer() == reflect.ValueOf(none).Pointer()
		if _, ok := catalog.Lookup(op); !ok {
			t.Errorf("%s has a rule, and is no op", op)
		} else if !covered[op] && (!isNone || kinds[op] == "rule") {
			t.Errorf("%s has a rule, which no case under tools/gradients runs", op)
		}
	}
}
