package layers

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// readDoc returns a folder's package as go doc sees it, and the examples of its tests.
func readDoc(t *testing.T, importPath, dir string) (*doc.Package, []*doc.Example) {
	set := token.NewFileSet()
	var sources, tests []*ast.File
	names, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, name := range names {
		file, err := parser.ParseFile(set, name, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(name, "_test.go") {
			tests = append(tests, file)
		} else {
			sources = append(sources, file)
		}
	}
	p, err := doc.NewFromFiles(set, sources, importPath)
	if err != nil {
		t.Fatal(err)
	}
	return p, doc.Examples(tests...)
}

// uncommented lists the exported types, functions and methods that have no doc comment.
func uncommented(p *doc.Package) (names []string) {
	funcs := slices.Clone(p.Funcs)
	for _, typ := range p.Types {
		if funcs = slices.Concat(funcs, typ.Funcs, typ.Methods); typ.Doc == "" {
			names = append(names, typ.Name)
		}
	}
	for _, f := range funcs {
		if f.Doc == "" {
			names = append(names, f.Name)
		}
	}
	return names
}

func TestPublicPackagesAreDocumented(t *testing.T) {
	for _, line := range list(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Dir}}{{end}}`, module+"/...") {
		importPath, dir, _ := strings.Cut(line, " ")
		if strings.Contains(importPath, "/internal") {
			continue
		}
		p, examples := readDoc(t, importPath, dir)
		if !strings.HasPrefix(p.Doc, "Package "+p.Name+" ") {
			t.Errorf("%s has no package comment", importPath)
		}
		if !slices.ContainsFunc(examples, func(e *doc.Example) bool { return e.Output != "" }) {
			t.Errorf("%s has no example with an output, which go test would run", importPath)
		}
		if names := uncommented(p); names != nil {
			t.Errorf("%s has no comment on %v", importPath, names)
		}
	}
}
