package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tenon-ml/tenon/internal/dense"
)

const (
	lineWidth     = 100
	mostVariables = 20
)

// text lays the summary out for a person. The verdict comes last, where the eye is when the output has scrolled.
func (s *summary) text(allVariables bool) string {
	var text strings.Builder
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	s.writeHeading(out)
	for i := range s.Signatures {
		if s.Format == "GraphDef" {
			fmt.Fprint(out, "\nPlaceholders and likely outputs\n")
		} else {
			fmt.Fprintf(out, "\nSignature %s\n", s.Signatures[i].Key)
		}
		s.Signatures[i].write(out, s.Signatures[:i])
	}
	if len(s.Signatures) == 0 {
		fmt.Fprint(out, "\nNo signatures. Name tensors with --input and --fetch to run it.\n")
	}
	s.writeVariables(out, allVariables)
	if len(s.Assets) > 0 {
		fmt.Fprintf(out, "\nAssets\n  %s\n", strings.Join(s.Assets, "\n  "))
	}
	s.writeVerdict(out)
	_ = out.Flush() // A Builder doesn't fail.
	return text.String()
}

func (s *summary) writeHeading(out io.Writer) {
	fmt.Fprintf(out, "%s: %s", s.Path, s.Format)
	if s.Version != "" {
		fmt.Fprintf(out, " in version folder %s", s.Version)
	}
	if s.TensorFlowVersion != "" {
		fmt.Fprintf(out, ", written by TensorFlow %s", s.TensorFlowVersion)
	}
	if len(s.TagSets) > 0 {
		fmt.Fprintf(out, "\nTags: %s", cmp.Or(strings.Join(s.Tags, ","), "none"))
	}
	for _, set := range s.TagSets {
		if !slices.Equal(set, s.Tags) {
			fmt.Fprintf(out, "\n  another graph has --tags %s", strings.Join(set, ","))
		}
	}
	fmt.Fprintln(out)
}

func (s *signatureSummary) write(out io.Writer, earlier []signatureSummary) {
	for i, t := range slices.Concat(s.Inputs, s.Outputs) {
		side := "input"
		if i >= len(s.Inputs) {
			side = "output"
		}
		fmt.Fprintf(out, "  %s\t%s\t%s\t%v", side, t.Key, t.DType, t.Shape)
		if t.Optional {
			fmt.Fprint(out, " (optional)")
		}
		fmt.Fprintln(out)
	}
	ops, total := slices.Sorted(maps.Keys(s.Ops)), 0
	slices.SortStableFunc(ops, func(a, b string) int { return s.Ops[b] - s.Ops[a] })
	for i, op := range ops {
		ops[i], total = op+" "+strconv.Itoa(s.Ops[op]), total+s.Ops[op]
	}
	same := slices.IndexFunc(earlier, func(other signatureSummary) bool { return maps.Equal(other.Ops, s.Ops) })
	switch {
	case total > 0 && same >= 0:
		fmt.Fprintf(out, "  %s, as in %s\n", count(total, "op"), earlier[same].Key)
	case total > 0:
		writeWrapped(out, "  "+count(total, "op")+":", ops)
	}
	if len(s.MissingOps) > 0 {
		writeWrapped(out, "  missing:", s.MissingOps)
	}
}

func writeWrapped(out io.Writer, line string, items []string) {
	for i, item := range items {
		if i < len(items)-1 {
			item += ","
		}
		if i > 0 && len(line)+1+len(item) > lineWidth {
			fmt.Fprintln(out, line)
			line = "   "
		}
		line += " " + item
	}
	fmt.Fprintln(out, line)
}

func (s *summary) writeVariables(out io.Writer, all bool) {
	if len(s.Variables) == 0 {
		return
	}
	used := slices.DeleteFunc(slices.Clone(s.Variables), func(v variableSummary) bool { return !v.Used })
	values, bytes := 0, 0
	for _, v := range used {
		values, bytes = dense.AddSizes(values, max(dense.Shape(v.Shape).Len(), 0)), dense.AddSizes(bytes, v.Bytes)
	}
	fmt.Fprintf(out, "\nVariables: %d in use, with %s in %s\n", len(used), count(values, "value"), byteSize(bytes))
	shown := used[:min(len(used), mostVariables)]
	if all {
		shown = s.Variables
	}
	for _, v := range shown {
		fmt.Fprintf(out, "  %s\t%s\t%v", v.Name, v.DType, v.Shape)
		if !v.Used {
			fmt.Fprint(out, " (unused)")
		}
		fmt.Fprintln(out)
	}
	switch hidden, unused := len(s.Variables)-len(shown), len(s.Variables)-len(used); {
	case hidden > 0 && hidden == unused:
		fmt.Fprintf(out, "  and %d unused, which --all lists\n", hidden)
	case hidden > 0:
		fmt.Fprintf(out, "  and %d more, which --all lists\n", hidden)
	}
}

func (s *summary) writeVerdict(out io.Writer) {
	if len(s.MissingOps) > 0 {
		fmt.Fprintf(out, "\nTenon lacks %s\n", count(len(s.MissingOps), "op"))
	}
	for _, op := range s.MissingOps {
		if op.Origin == "" {
			fmt.Fprintf(out, "  %s\n", op.Op)
		} else {
			fmt.Fprintf(out, "  %s (%s)\n", op.Op, op.Origin)
		}
	}
	if len(s.Faults) > 0 {
		fmt.Fprintf(out, "\nFaults\n  %s\n", strings.Join(s.Faults, "\n  "))
	}
	if len(s.MissingOps)+len(s.Faults) == 0 && len(s.Signatures) > 0 {
		fmt.Fprint(out, "\nTenon has every op that is needed.\n")
	}
}

// count gives such as "1 op" and "25,636,712 values".
func count(n int, noun string) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if n != 1 {
		noun += "s"
	}
	return digits + " " + noun
}

func byteSize(n int) string {
	switch size := float64(n); {
	case size >= 1e9:
		return fmt.Sprintf("%.1f GB", size/1e9)
	case size >= 1e6:
		return fmt.Sprintf("%.1f MB", size/1e6)
	case size >= 1e3:
		return fmt.Sprintf("%.1f kB", size/1e3)
	}
	return count(n, "byte")
}
