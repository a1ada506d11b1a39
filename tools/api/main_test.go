package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func featuresOf(t *testing.T, source string) []string {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p; "+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	p, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return exports(p)
}

func TestOnlyCompatibleChangesCanBeAdded(t *testing.T) {
	for _, c := range []struct {
		before, after string
		compatible    bool
	}{
		{"func F(a int) {}", "func F(b int) {}; func G() {}", true},
		{"type S struct{ A int }", "type S struct{ A, B, c int }; func (S) M() {}", true},
		{"func F(a int) {}", "func f(a int) {}", false},
		{"func F(a []int) {}", "func F(a ...int) {}", false},
		{"const C = 1", "const C = 2", false},
		{"type S struct{ A int }", "type S struct{ A uint }", false},
		{"type e struct{ A int }; type S struct{ e }", "type S struct{}", false},
		{"type S int; func (S) M() {}", "type S int; func (*S) M() {}", false},
		{"type C interface{ int }", "type C interface{ int | uint }", true},
		{"type C interface{ int | uint }", "type C interface{ int | bool }", false},
		{"type I interface{ M() }", "type I interface{ M(); N() }", false},
	} {
		snapshot := filepath.Join(t.TempDir(), "go.txt")
		if err := os.WriteFile(snapshot, []byte(strings.Join(featuresOf(t, c.before), "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		after := featuresOf(t, c.after)
		if check(snapshot, after, false) == nil {
			t.Errorf("%q passes for %q", c.after, c.before)
		}
		if err := check(snapshot, after, true); (err == nil) != c.compatible {
			t.Errorf("from %q to %q: %v", c.before, c.after, err)
		}
		if err := check(snapshot, after, false); (err == nil) != c.compatible {
			t.Errorf("after adding %q to %q: %v", c.after, c.before, err)
		}
	}
}
