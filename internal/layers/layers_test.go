package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/tenon-ml/tenon"

// rows lists the layers from the bottom. A name covers the packages under it, unless a longer one does.
var rows = [][]string{
	{"status", "tensor", "vfs", "metrics", "device", "internal"},
	{"internal/kernels", "internal/wrapgen"},
	{"internal/compile", "internal/custom", "internal/plan", "internal/dataflow", "internal/graphdef", "internal/passes", "graph"},
	{"internal/engine", "internal/replay", "eager", "kernel", "internal/kernellist", "device/parallel", "dlpack"},
	{"op", "internal/eagertest", "internal/devicetest"},
	{"internal/gradients", "internal/graphgrad", "grad"},
	{".", "nn", "optim", "checkpoint", "internal/savedmodel", "internal/golden", "internal/opsdoc"},
	{"session", "internal/sessions", "internal/sessiontest"},
	{"tracing", "serving", "internal/serve", "cluster", "internal/remote", "internal/worker", "internal/tfe"},
	{"cmd", "examples", "internal/faults", "internal/interop", "internal/training"},
}

func row(t *testing.T, importPath string) int {
	name := strings.TrimPrefix(strings.TrimPrefix(importPath, module), "/")
	found, longest := -1, -1
	for i, prefixes := range rows {
		for _, prefix := range prefixes {
			covers := prefix == "." && name == "" || strings.HasPrefix(name+"/", prefix+"/")
			if covers && len(prefix) > longest {
				found, longest = i, len(prefix)
			}
		}
	}
	if found < 0 {
		t.Errorf("%s is in no layer", importPath)
	}
	return found
}

func list(t *testing.T, args ...string) []string {
	t.Helper()
	command := exec.Command("go", append([]string{"list"}, args...)...)
	command.Env = append(command.Environ(), "CGO_ENABLED=1")
	out, err := command.Output()
	if err != nil {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsPointDownward(t *testing.T) {
	for _, line := range list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"/...") {
		importer, imports, _ := strings.Cut(line, " ")
		for imported := range strings.FieldsSeq(imports) {
			if imported == "C" && importer != module+"/cmd/libtensorflow" {
				t.Errorf("%s uses cgo", importer)
			}
			if strings.HasPrefix(imported, module) && row(t, imported) > row(t, importer) {
				t.Errorf("%s imports %s, from a layer above it", importer, imported)
			}
		}
	}
}

func TestTheRootPackageLinksFewModules(t *testing.T) {
	allowed := []string{
		"", module, "google.golang.org/protobuf", "golang.org/x/sys", "golang.org/x/text", "golang.org/x/image",
		"github.com/klauspost/compress", "github.com/dgryski/go-farm", "gonum.org/v1/gonum",
	}
	for _, line := range list(t, "-deps", "-f", "{{.ImportPath}} {{with .Module}}{{.Path}}{{end}}", module) {
		if importPath, from, _ := strings.Cut(line, " "); !slices.Contains(allowed, from) || importPath == "testing" {
			t.Errorf("every user would link %s", importPath)
		}
	}
}
