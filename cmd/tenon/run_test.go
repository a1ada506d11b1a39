package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestRunClassifiesAPicture(t *testing.T) {
	var got struct {
		Digit         []int
		Probabilities [][]float32
	}
	if err := json.Unmarshal([]byte(succeed(t, "run", digits, "--input", seven)), &got); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(got.Digit, []int{7}) || got.Probabilities[0][7] < 0.9999 {
		t.Errorf("got %+v", got)
	}
}

func TestRunFindsItsInputs(t *testing.T) {
	const want = "{\n  \"output_0\": [[34.0, 34.0]]\n}\n"
	table := write(t, "day=1.csv", "p;q\n0,5;2,5\n")
	for _, args := range [][]string{
		{"--input", table},
		{"--input", "x=" + table, "--signature", "serve", "--tags", "serve", "--threads", "1", "--format", "json"},
		{"--input", write(t, "request.json", `{"signature_name": "serve", "instances": [[1, 2]]}`)},
		{"--input", "-"},
	} {
		r := invoke(t.Context(), strings.NewReader("[[1, 2]]"), append([]string{"run", keras}, args...)...)
		if strings.HasSuffix(args[1], table) { // Its headings name no input.
			mustContain(t, r.stderr, "takes the columns in the file's order")
			r.stderr = ""
		}
		if r != (result{stdout: want}) {
			t.Errorf("%q: got %+v", args, r)
		}
	}
}

func TestRunOfAGraph(t *testing.T) {
	model := graph(t, node("sum", "AddV2", "a", "b"), node("out/neg", "Neg", "sum"))
	one, two := write(t, "one.json", "[1]"), write(t, "two.json", "[2]")
	for want, args := range map[string][]string{
		`"out/neg": [-3.0]`: {"--input", two, "--input", "a:0=" + one},
		`"sum:0": [7.0]`:    {"--input", write(t, "both.csv", "b,a\n3,4\n"), "--fetch", "sum:0", "--fetch", "sum:0"},
		`"out/neg": [-2.0]`: {"--input", "sum=" + two, "--fetch", "out/neg"},
		`"a": [1.0]`:        {"--input", "a=" + one, "--fetch", "a"},
	} {
		if got := succeed(t, append([]string{"run", model}, args...)...); got != "{\n  "+want+"\n}\n" {
			t.Errorf("%q: got %s, want %s", args, got, want)
		}
	}
}

func TestRunSaysWhatItAssumed(t *testing.T) {
	versions := t.TempDir()
	if err := os.CopyFS(filepath.Join(versions, "0012"), os.DirFS(keras)); err != nil {
		t.Fatal(err)
	}
	r := invoke(t.Context(), nil, "run", versions, "--input", write(t, "a.csv", "Sizes\np,q\n1,2\n"))
	mustContain(t, r.stdout, "34.0")
	mustContain(t, r.stderr, "note: ", "version=0012", "a.csv: skipped line 1 as a title\n")
}

func TestRunWritesFilesThatItReads(t *testing.T) {
	model, values := graph(t, node("out/neg", "Neg", "a")), write(t, "a.json", "[0.1, -Infinity]")
	for _, format := range formats() {
		out := filepath.Join(t.TempDir(), "new", "folder")
		printed := succeed(t, "run", model, "-i", "a="+values, "--fetch", "out/neg:0", "--out", out, "--format", format)
		name := "out_neg_0." + format
		if got := filesIn(t, out); printed != "" || !slices.Equal(got, []string{name}) {
			t.Fatalf("printed %q, and wrote %q", printed, got)
		}
		mustContain(t, succeed(t, "run", model, "-i", "a="+filepath.Join(out, name), "--fetch", "a"),
			"[-0.1, Infinity]")
	}
}

func TestOutputsStayInTheirFolder(t *testing.T) {
	both, out := write(t, "in.json", `{"a": [1], "b": [2]}`), t.TempDir()
	succeed(t, "run", graph(t, node("../up", "AddV2", "a", "b")), "-i", both, "--out", out)
	fail(t, exitFailure,
		[]string{"run", graph(t, node("x/y", "Neg", "a"), node("x_y", "Neg", "b")), "-i", both, "--out", out},
		"INVALID_ARGUMENT", `"x/y" and "x_y"`)
	fail(t, exitFailure, []string{"run", graph(t, node(`..\up`, "AddV2", "a", "b")), "-i", both, "--out", out},
		"can't name a file")
	if got := filesIn(t, out); !slices.Equal(got, []string{".._up.npy"}) {
		t.Errorf("wrote %q", got)
	}
}

func TestAFailedOutputReplacesNoFile(t *testing.T) {
	const unsavable = `node { name: "z" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
		attr { key: "value" value { tensor { dtype: DT_STRING string_val: "a\000" } } } }`
	earlier := write(t, "a.npy", "earlier")
	out := filepath.Dir(earlier)
	fail(t, exitFailure, []string{
		"run", graph(t, unsavable), "-i", "a=" + write(t, "a.json", "[1]"), "--fetch", "a", "--fetch", "z", "--out",
		out,
	}, `output "z"`, "pb or json")
	if got := filesIn(t, out); len(got) != 1 || read(t, earlier) != "earlier" {
		t.Errorf("left %q, with %q", got, read(t, earlier))
	}
}

func TestRunFailures(t *testing.T) {
	good := write(t, "good.json", "[[1, 2]]")
	request := write(t, "request.json", `{"signature_name": "serve", "inputs": [[1, 2]]}`)
	for _, c := range []struct{ args, want []string }{
		{[]string{"absent"}, []string{"tenon: NOT_FOUND: ", "absent"}},
		{[]string{keras, "-i", "x=absent.npy"}, []string{"tenon: NOT_FOUND: ", "absent.npy"}},
		{[]string{keras}, []string{"tenon: INVALID_ARGUMENT: ", `input "x"`}},
		{[]string{keras, "-i", "y=" + good}, []string{`no input "y"`, "x (float32 [?,2])"}},
		{[]string{keras, "-i", "x=" + good, "-i", "x=" + good}, []string{"given twice"}},
		{[]string{keras, "-i", good, "-i", good}, []string{"no input is left"}},
		{[]string{keras, "-i", write(t, "flat.json", "[1, 2]")}, []string{"[?,2]", "batch"}},
		{[]string{keras, "-i", write(t, "gap.csv", "1,2\n3,\n")}, []string{"gap.csv: line 2, column 2"}},
		{[]string{keras, "-i", good, "-s", "other"}, []string{`"serve" "serving_default"`}},
		{[]string{keras, "-i", request, "-s", "serving_default"}, []string{`request for the signature "serve"`}},
		{[]string{keras, "-i", good, "--fetch", "nowhere"}, []string{"nowhere"}},
		{[]string{keras, "-i", good, "--out", good}, []string{"--out", "good.json"}},
		{[]string{graph(t, node("x", "\x1b[2JOp", "a"))}, []string{`\x1b[2JOp`}},
	} {
		fail(t, exitFailure, append([]string{"run"}, c.args...), c.want...)
	}
}
