package snippets

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const (
	root   = "../.."
	module = "github.com/tenon-ml/tenon"
)

var (
	goBlock      = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	declarations = regexp.MustCompile(`^(//.*\n)*(import|type|func) `)
	unused       = regexp.MustCompile(`declared and not used|imported( as \w+)? and not used`)
	link         = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation  = regexp.MustCompile(`[^\pL\pN _-]`)
)

type importer map[string]*types.Package

func (m importer) Import(path string) (*types.Package, error) {
	if m[path] == nil {
		return nil, fmt.Errorf("%s is not among the packages that snippets may use", path)
	}
	return m[path], nil
}

// load returns the packages, and the imports that give each its name.
func load(t *testing.T) (importer, string) {
	patterns := slices.AppendSeq([]string{"./..."}, maps.Values(others))
	loaded, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedTypes}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages don't load:", err)
	}
	all, named := importer{}, maps.Clone(others)
	for _, p := range loaded {
		all[p.PkgPath] = p.Types
		if strings.HasPrefix(p.PkgPath, module) && p.Name != "main" && !strings.Contains(p.PkgPath, "/internal") {
			named[p.Name] = p.PkgPath
		}
	}
	var imports strings.Builder
	for name, path := range named {
		fmt.Fprintf(&imports, "import %s %q\n", name, path)
	}
	return all, imports.String()
}

func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*.md"} {
		names, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, name := range names {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			texts[strings.TrimPrefix(filepath.ToSlash(name), root+"/")] = string(text)
		}
	}
	if len(texts) == 0 {
		t.Fatal("there are no pages")
	}
	return texts
}

// program makes a file of a page's snippets. Each run of statements sees what the earlier ones have declared.
func program(page, text, imports string) string {
	var top, body strings.Builder
	depth := 0
	for _, at := range goBlock.FindAllStringSubmatchIndex(text, -1) {
		code := text[at[2]:at[3]]
		placed := fmt.Sprintf("\n//line %s:%d\n%s", page, 1+strings.Count(text[:at[2]], "\n"), code)
		switch {
		case strings.HasPrefix(code, "import"):
			imports += placed
		case declarations.MatchString(code):
			top.WriteString(placed)
		default:
			body.WriteString("{" + placed)
			depth++
		}
	}
	return fmt.Sprintf("package p\n%s\nvar (ctx context.Context; err error)\nvar (%s)\n%s\nfunc _() error {%s%s\nreturn nil}",
		imports, given[page], &top, &body, strings.Repeat("}", depth))
}

func TestSnippetsCompile(t *testing.T) {
	all, imports := load(t)
	for page, text := range pages(t) {
		if page == "CONTRIBUTING.md" { // See TestExcerptsAreTheSource.
			continue
		}
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "given", program(page, text, imports), 0)
		if err != nil {
			t.Error(err)
			continue
		}
		config := types.Config{Importer: all, Error: func(err error) {
			if !unused.MatchString(err.Error()) {
				t.Errorf("%v", err)
			}
		}}
		_, _ = config.Check("p", files, []*ast.File{file}, nil) // It has reported each error.
	}
}

func TestExcerptsAreTheSource(t *testing.T) {
	excerpts := regexp.MustCompile("(?s)\\]\\(([^)]+)\\):\n\n```\\w+\n(.*?)```").FindAllStringSubmatch(
		pages(t)["CONTRIBUTING.md"], -1)
	if len(excerpts) == 0 {
		t.Fatal("there are no excerpts")
	}
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, excerpt := range excerpts {
		source, err := os.ReadFile(filepath.Join(root, excerpt[1]))
		if err != nil || !strings.Contains(words(string(source)), words(excerpt[2])) {
			t.Errorf("%s doesn't hold its excerpt (%v):\n%s", excerpt[1], err, excerpt[2])
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(text string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadToFilesAndHeadings(t *testing.T) {
	texts := pages(t)
	code := regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	for page, text := range texts {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target, anchor := path.Join(path.Dir(page), cmp.Or(match[1], path.Base(page))), match[2]
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which isn't there", page, target)
			} else if anchor != "" && !slices.Contains(anchors(texts[target]), anchor) {
				t.Errorf("%s links to #%s in %s, which has no such heading", page, anchor, target)
			}
		}
	}
}
