// Command gemm generates the x86 assembly of the matrix and convolution kernels.
//
// Every kernel takes one pointer to a struct that its Go package declares, and finds the fields through go_asm.h.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

func main() {
	root := flag.String("simd", "../internal/simd", "the `directory` that holds the packages gemm and conv")
	flag.Parse()
	both := []isa{avx2, avx512}
	families := []struct {
		stem string
		emit func(*emitter)
		sets []isa
	}{
		{"gemm/panel", emitPanel, both},
		{"gemm/paired", emitPaired, []isa{avx512}},
		{"conv/depthwise", emitDepthwise, both},
		{"conv/narrow", emitNarrow, both},
		{"conv/winograd", emitWinograd, both},
		{"conv/spectral", emitSpectral, []isa{avx512}},
	}
	for _, family := range families {
		for _, set := range family.sets {
			path := filepath.Join(*root, fmt.Sprintf("%s_%s_amd64.s", family.stem, set.tag))
			if err := generate(path, set, family.emit); err != nil {
				log.Fatalf("%s: %v", path, err)
			}
		}
	}
}

func generate(path string, set isa, emit func(*emitter)) error {
	e := &emitter{Context: build.NewContext(), isa: set}
	e.ConstraintExpr("!purego")
	emit(e)
	file, err := e.Result()
	if err != nil {
		return err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return err
	}
	file.Includes = append(file.Includes, "go_asm.h")
	text, err := printer.NewGoAsm(printer.Config{Name: "tools/asmgen/gemm"}).Print(file)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
