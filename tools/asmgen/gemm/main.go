// Command gemm generates the assembly of the matrix and convolution kernels, and the Go code that dispatches to it.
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

	"github.com/tenon-ml/tenon/tools/asmgen/neon"
)

const generator = "tools/asmgen/gemm"

func main() {
	root := flag.String("simd", "../internal/simd", "the `directory` that holds the packages gemm and conv")
	flag.Parse()
	all, inPairs := []isa{avx2, avx512, arm}, []isa{avx2, avx512, armPairs}
	families := []struct {
		stem string
		emit func(*emitter)
		sets []isa
	}{
		{"gemm/panel", emitPanel, all},
		{"gemm/double", emitDouble, inPairs},
		{"gemm/paired", emitPaired, []isa{avx512}},
		{"gemm/sparse", emitSparse, []isa{avx2}},
		{"conv/depthwise", emitDepthwise, inPairs},
		{"conv/narrow", emitNarrow, all},
		{"conv/winograd", emitWinograd, inPairs},
		{"conv/spectral", emitSpectral, []isa{avx512}},
	}
	for _, family := range families {
		for _, set := range family.sets {
			path := filepath.Join(*root, fmt.Sprintf("%s_%s_%s.s", family.stem, set.tag, set.architecture()))
			if err := generate(path, set, family.emit); err != nil {
				log.Fatalf("%s: %v", path, err)
			}
		}
	}
	if err := writeDispatchers(*root, all); err != nil {
		log.Fatal(err)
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
	var text []byte
	if set.arm {
		text, err = neon.Print(file, generator)
	} else {
		text, err = printer.NewGoAsm(printer.Config{Name: generator}).Print(file)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
