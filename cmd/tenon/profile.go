package main

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-ml/tenon"
)

const mostProfiledRuns = 20

// stepReport sums a step's calls in one run. Its time is the median over the runs.
type stepReport struct {
	Op     string  `json:"op"`
	Node   string  `json:"node"`
	Shapes string  `json:"shapes"`
	Calls  int     `json:"calls"`
	MS     float64 `json:"ms"`
	FLOPs  int64   `json:"flops"`
	Bytes  int64   `json:"bytes"`
}

func (b *benchCommand) profileSteps(cmd *cobra.Command, c *call) ([]stepReport, error) {
	type identity struct {
		index    int
		op, node string // A run that takes another branch has other steps at an index.
	}
	var steps []tenon.Step
	times := map[identity][]time.Duration{}
	for range min(b.runs, mostProfiledRuns) {
		var err error
		if _, steps, err = c.signature.Profile(cmd.Context(), c.inputs); err != nil {
			return nil, err
		}
		sums := map[identity]time.Duration{}
		for _, step := range steps {
			sums[identity{step.Index, step.Op, step.Node}] += step.Duration
		}
		for id, sum := range sums {
			times[id] = append(times[id], sum)
		}
	}
	var reports []stepReport
	for _, step := range steps {
		if step.Index == len(reports) {
			median, _ := percentiles(times[identity{step.Index, step.Op, step.Node}])
			reports = append(reports, stepReport{Op: step.Op, Node: step.Node, Shapes: step.Shapes, MS: median})
		}
		r := &reports[step.Index]
		r.Calls, r.FLOPs, r.Bytes = r.Calls+1, r.FLOPs+step.FLOPs, r.Bytes+step.Bytes
	}
	if b.trace == "" {
		return reports, nil
	}
	write := func(w io.Writer) error { return writeTrace(w, steps) }
	if err := writeFile(cmd.Context(), b.trace, write); err != nil {
		return nil, err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "tenon: wrote the trace %q\n", b.trace)
	return reports, nil
}

// writeTrace writes the Trace Event Format, whose times are in microseconds.
func writeTrace(w io.Writer, steps []tenon.Step) error {
	events := make([]map[string]any, len(steps))
	for i, step := range steps {
		events[i] = map[string]any{
			"name": step.Op, "cat": "step", "ph": "X", "pid": 1, "tid": 1,
			"ts": 1000 * milliseconds(step.Start), "dur": 1000 * milliseconds(step.Duration),
			"args": map[string]any{"node": step.Node, "shapes": step.Shapes, "flops": step.FLOPs, "bytes": step.Bytes},
		}
	}
	return json.NewEncoder(w).Encode(map[string]any{"traceEvents": events, "displayTimeUnit": "ns"})
}

func printSteps(w io.Writer, steps []stepReport) error {
	if len(steps) == 0 {
		return nil
	}
	total := 0.0
	for _, step := range steps {
		total += step.MS
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "       µs\tshare\tGFLOP/s\t     bytes\tcalls\top\tshapes\tnode")
	for _, step := range steps {
		rate := ""
		if step.FLOPs > 0 && step.MS > 0 {
			rate = fmt.Sprintf("%.1f", float64(step.FLOPs)/step.MS/1e6)
		}
		fmt.Fprintf(table, "%9.1f\t%4.1f%%\t%7s\t%10d\t%5d\t%s\t%s\t%q\n",
			1000*step.MS, 100*step.MS/max(total, 1e-9), rate, step.Bytes, step.Calls, step.Op, step.Shapes, step.Node)
	}
	fmt.Fprintln(table)
	return table.Flush()
}
