package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// guarded reports whether a statement puts itself, or all that follows it, under guard.
func guarded(statement ast.Stmt, only bool) bool {
	found := false
	ast.Inspect(statement, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.DeferStmt:
			found = node == statement && types.ExprString(node.Call.Fun) == "guard"
		case *ast.CallExpr:
			name, _, _ := strings.Cut(types.ExprString(node.Fun), "[")
			found = found || only && (name == "run" || name == "produce")
		case *ast.FuncLit:
		default:
			return true
		}
		return false
	})
	return found
}

func TestNoPanicCanCrossIntoC(t *testing.T) {
	names, _ := filepath.Glob("*.go")
	exports := 0
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			isExport := func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//export ") }
			if !ok || f.Doc == nil || !slices.ContainsFunc(f.Doc.List, isExport) {
				continue
			}
			if exports++; len(f.Body.List) == 0 || !guarded(f.Body.List[0], len(f.Body.List) == 1) {
				t.Errorf("%s: %s must be one call of run or produce, or begin by deferring guard", name, f.Name)
			}
		}
	}
	if exports == 0 {
		t.Error("no exports were found")
	}
}
