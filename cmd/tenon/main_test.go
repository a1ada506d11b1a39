package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/simd"
)

const (
	digits = "../../examples/digits/model"
	seven  = "../../examples/digits/seven.png"
	models = "../../testdata/savedmodels/"
	// keras gives 34 for each output of [1, 2]: its weights are filled with 1, 2, 3 and 4.
	keras = models + "keras3_exported"
)

type result struct {
	status         int
	stdout, stderr string
}

func invoke(ctx context.Context, stdin io.Reader, args ...string) result {
	var stdout, stderr strings.Builder
	status := execute(ctx, args, stdin, &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

// succeed runs a command that must work, and returns what it prints.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	r := invoke(t.Context(), strings.NewReader(""), args...)
	if r.status != 0 {
		t.Fatalf("%q: exit status %d: %s", args, r.status, r.stderr)
	}
	return r.stdout
}

// fail runs a command that must end with a status and print only a message with these parts.
func fail(t *testing.T, status int, args []string, parts ...string) {
	t.Helper()
	r := invoke(t.Context(), strings.NewReader(""), args...)
	if r.status != status || r.stdout != "" || !strings.HasPrefix(r.stderr, "tenon: ") {
		t.Errorf("%q: got %+v, want the exit status %d and only a message", args, r, status)
	}
	mustContain(t, r.stderr, parts...)
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// graph writes a text GraphDef with the float vectors "a" and "b", and more nodes.
func graph(t *testing.T, nodes ...string) string {
	t.Helper()
	const placeholder = `node { name: %q op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
		attr { key: "shape" value { shape { dim { size: -1 } } } } }`
	return write(t, "graph.pbtxt", "versions { producer: 1000 }"+
		fmt.Sprintf(placeholder, "a")+fmt.Sprintf(placeholder, "b")+strings.Join(nodes, "\n"))
}

func node(name, op string, inputs ...string) string {
	text := fmt.Sprintf(`node { name: %q op: %q attr { key: "T" value { type: DT_FLOAT } }`, name, op)
	for _, input := range inputs {
		text += fmt.Sprintf(" input: %q", input)
	}
	return text + " }"
}

func TestWrongUsage(t *testing.T) {
	for line, message := range map[string]string{
		"rn":                          "Did you mean",
		"run":                         "MODEL is missing",
		"run m x.npy":                 "after --input",
		"run m --nope":                "unknown flag",
		"run m --threads -1":          "--threads",
		"run m --format csv --out d":  "npy, json or pb",
		"run m --format pb":           "needs --out",
		"run m --out=":                "needs the name",
		"run m --input x=":            "names no file",
		"run m --fetch=":              "name of a tensor",
		"run m --input a=- --input -": "only one",
		"bench m --runs 0":            "--runs",
		"bench m --warmup -1":         "--warmup",
		"bench m --batch 2 --input x": "--batch",
		"inspect m --graph g.png":     ".svg or .dot",
		"inspect m n":                 "one MODEL",
		"version now":                 "unknown command",
	} {
		fail(t, exitUsage, strings.Fields(line), message, "--help")
	}
}

func TestHelpHasExamples(t *testing.T) {
	mustContain(t, succeed(t), "Examples:", "completion")
	for _, command := range []string{"run", "bench", "inspect"} {
		mustContain(t, succeed(t, command, "--help"), "Examples:\n  tenon "+command+" ")
	}
}

func TestVersionNamesTheInstructionSet(t *testing.T) {
	mustContain(t, succeed(t, "version"), simd.Active().String())
	mustContain(t, succeed(t, "--version"), simd.Active().String())
}

func TestCompletion(t *testing.T) {
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"run", keras, "--signature", ""}, "serve\nserving_default\n:4\n"},
		{[]string{"inspect", models + "version1", "--tags", ""}, "serve\nserve,gpu\ntrain\n:4\n"},
		{[]string{"bench", "absent", "--signature", ""}, ":4\n"},
		{[]string{"run", "--format", ""}, "npy\njson\npb\n:4\n"},
	} {
		if got := succeed(t, append([]string{"__complete"}, c.args...)...); got != c.want {
			t.Errorf("%q: got %q, want %q", c.args, got, c.want)
		}
	}
}

func TestInterruptEndsAWaitForInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	silent, typist := io.Pipe()
	t.Cleanup(func() { _ = typist.Close() })
	go func() {
		_, _ = typist.Write([]byte("[")) // It returns once the command is reading.
		cancel()
	}()
	if r := invoke(ctx, silent, "run", keras, "--input", "-"); r.status != exitFailure ||
		!strings.HasPrefix(r.stderr, "tenon: CANCELLED: ") {
		t.Errorf("got %+v", r)
	}
}
