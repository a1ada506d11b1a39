// Opsdoc rewrites the list of ops in docs/ops.md from the registry. The text above the marker is kept by hand.
package main

//go:generate go run . ../../docs/ops.md

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
)

const marker = "<!-- go generate ./internal/opsdoc writes all that follows. -->\n"

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: opsdoc FILE")
	}
	old, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	head, _, found := strings.Cut(string(old), marker)
	if !found {
		log.Fatalf("%s lacks the line %s", os.Args[1], marker)
	}
	if err := os.WriteFile(os.Args[1], []byte(head+marker+listing()), 0o666); err != nil {
		log.Fatal(err)
	}
}

func listing() string {
	native := ir.NativeOps()
	byTypes, count := map[string][]string{}, len(native)
	for _, op := range kernels.Registry().Names() {
		if !slices.Contains(native, op) {
			types := describe(accepted(op))
			byTypes[types] = append(byTypes[types], op)
			count++
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\nTenon runs %d of the %d ops of TensorFlow 2.19.\n\n", count, len(catalog.Names()))
	text.WriteString("| Dtypes | Ops |\n| --- | --- |\n")
	row := func(types string, names []string) {
		fmt.Fprintf(&text, "| %s | `%s` |\n", types, strings.Join(names, "` `"))
	}
	row("any; the compiler carries these out", native)
	for _, types := range slices.Sorted(maps.Keys(byTypes)) {
		row(types, byTypes[types])
	}
	return text.String()
}
