// Command mca asks llvm-mca how near the inner loops of the NEON kernels come to their bound on a Neoverse N1, and
// fails if one is too far from it. That is a model's estimate, with every operand in the first cache and no padding.
//
// The bound is the time that the loop's multiplications, or else its vector loads, take at two a cycle.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	leastShare = 0.85
	iterations = 200
)

// kernels lists the files with the stem of their inner loops' labels, and the fewest multiplications in a loop that
// counts. Smaller loops serve the edges of a product, and have too few sums to hide an FMA's latency.
var kernels = []struct {
	file, stem string
	least      int
}{
	{"gemm/panel_neon_arm64.s", "unrolled", 64},
	{"conv/narrow_neon_arm64.s", "next_vector", 8},
	{"conv/depthwise_neon_arm64.s", "next_row", 48},
	{"conv/depthwise_neon_arm64.s", "next_segment", 16},
}

func main() {
	root := flag.String("simd", "../internal/simd", "the `directory` that holds the packages gemm and conv")
	program := flag.String("mca", "llvm-mca", "the `program`, from LLVM 17 or later: earlier ones have no model of the N1")
	flag.Parse()
	if err := report(*root, *program); err != nil {
		log.Fatal(err)
	}
}

func report(root, program string) (failure error) {
	fmt.Printf("%-40s %5s %6s %7s %6s\n", "loop", "FMAs", "bound", "cycles", "share")
	for _, k := range kernels {
		text, err := os.ReadFile(filepath.Join(root, k.file))
		if err != nil {
			return err
		}
		loops := slices.DeleteFunc(findLoops(string(text), k.stem), func(l loop) bool { return l.count("fmla") < k.least })
		if len(loops) == 0 {
			return fmt.Errorf("%s has no loop %s", k.file, k.stem)
		}
		for _, l := range loops {
			cycles, err := l.cycles(program)
			if err != nil {
				return err
			}
			bound := float64(max(l.count("fmla"), l.count("ldr q")+2*l.count("ldp q"))) / 2
			fmt.Printf("%-40s %5d %6.1f %7.1f %5.0f%%\n", l.name, l.count("fmla"), bound, cycles, 100*bound/cycles)
			if bound/cycles < leastShare {
				failure = errors.Join(failure, fmt.Errorf("%s is below %g of its bound", l.name, leastShare))
			}
		}
	}
	return failure
}

// A loop is in Arm's syntax.
type loop struct {
	name string
	body []string
}

func (l loop) count(prefix string) int {
	return strings.Count("\n"+strings.Join(l.body, "\n"), "\n"+prefix)
}

func findLoops(text, stem string) (loops []loop) {
	var function, label string
	var body []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch name, isLabel := strings.CutSuffix(line, ":"); {
		case strings.HasPrefix(line, "TEXT ·"):
			function, _, _ = strings.Cut(strings.TrimPrefix(line, "TEXT ·"), "(")
		case isLabel && strings.HasPrefix(name, stem):
			label, body = name, nil
		case label != "" && line != "" && !isLabel:
			if body = append(body, inArmSyntax(line)); strings.HasSuffix(line, " "+label) {
				loops, label = append(loops, loop{function + " " + label, body}), ""
			}
		}
	}
	return loops
}

var (
	register  = regexp.MustCompile(`\bR(\d+)\b`)
	reference = regexp.MustCompile(`\w*\((x\d+|RSP)\)`)
)

// inArmSyntax translates a line of Go's assembly. It drops offsets and targets, which don't change the timing.
func inArmSyntax(line string) string {
	if _, text, isWord := strings.Cut(line, "// "); isWord {
		return text
	}
	mnemonic, rest, _ := strings.Cut(line, " ")
	rest = reference.ReplaceAllString(register.ReplaceAllString(rest, "x$1"), "[$1]")
	operands := strings.Split(strings.NewReplacer("$", "#", "RSP", "sp", "ZR", "xzr").Replace(rest), ", ")
	slices.Reverse(operands)
	switch {
	case mnemonic == "MOVD" && strings.HasPrefix(operands[0], "["):
		mnemonic, operands = "str", []string{operands[1], operands[0]}
	case mnemonic == "MOVD" && strings.HasPrefix(operands[1], "["):
		mnemonic = "ldr"
	case mnemonic == "MOVD":
		mnemonic = "mov"
	case mnemonic == "TBZ":
		operands = append(operands[1:], ".")
	case mnemonic == "CSEL":
		operands[1], operands[2] = operands[2], operands[1]
	case mnemonic[0] == 'B':
		operands = []string{"."}
	case mnemonic != "CMP" && mnemonic != "PRFM" && len(operands) == 2:
		operands = slices.Insert(operands, 0, operands[0])
	}
	return strings.ToLower(mnemonic + " " + strings.ReplaceAll(strings.Join(operands, ", "), "<<", ", lsl #"))
}

var totalCycles = regexp.MustCompile(`Total Cycles: +(\d+)`)

// cycles returns the estimate for one pass.
func (l loop) cycles(program string) (float64, error) {
	command := exec.Command(program, "-mtriple=aarch64", "-mcpu=neoverse-n1", fmt.Sprint("-iterations=", iterations),
		"-all-views=false", "-summary-view")
	command.Stdin = strings.NewReader(strings.Join(l.body, "\n") + "\n")
	out, err := command.CombinedOutput()
	found := totalCycles.FindSubmatch(out)
	if err != nil || found == nil || strings.Contains(string(out), "error:") {
		return 0, errors.Join(fmt.Errorf("%s on %s: %s", program, l.name, out), err)
	}
	total, err := strconv.Atoi(string(found[1]))
	return float64(total) / iterations, err
}
