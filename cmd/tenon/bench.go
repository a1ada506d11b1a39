package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

const mostRuns = 100_000_000 // Each one's time is kept.

type benchCommand struct {
	callFlags
	runs, warmup, batch int
	json, profile       bool
	cpuProfile, trace   string
}

type benchReport struct {
	LoadMS       float64      `json:"load_ms"`
	FirstMS      float64      `json:"first_ms"`
	MedianMS     float64      `json:"median_ms"`
	P99MS        float64      `json:"p99_ms"`
	Runs         int          `json:"runs"`
	AllocsPerRun uint64       `json:"allocs_per_run"`
	Steps        []stepReport `json:"steps,omitempty"`
}

func newBenchCommand() *cobra.Command {
	var b benchCommand
	cmd := &cobra.Command{
		Use:   "bench MODEL",
		Short: "Time a model",
		Long: `Time the load of a model, its first run, and its runs once it is warm.

Each run is one whole call of the Go API, from input tensors to output tensors.
Without --input the inputs are made up: floats are random in [0, 1), and
integers are zero.`,
		Example: `  tenon bench examples/digits/model
  tenon bench resnet50 --batch 8 --threads 4 --runs 20
  tenon bench resnet50 --profile
  tenon bench ranker --input request.json --json --cpuprofile cpu.pprof`,
		Args:    oneModel,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return b.checkUsage(cmd) },
		RunE:    work(b.run),
	}
	b.register(cmd)
	flags := cmd.Flags()
	flags.IntVar(&b.runs, "runs", 100, "time `N` runs")
	flags.IntVar(&b.warmup, "warmup", 10, "make `N` runs between the first and the timed ones")
	flags.IntVar(&b.batch, "batch", 1, "the `SIZE` of an open first dimension in made-up inputs")
	flags.BoolVar(&b.json, "json", false, "print one JSON object")
	flags.StringVar(&b.cpuProfile, "cpuprofile", "", "write a profile of the timed runs to `FILE`, for go tool pprof")
	flags.BoolVar(&b.profile, "profile", false, "print each step's time, GFLOP/s and bytes, and write a trace")
	flags.StringVar(&b.trace, "trace", "tenon-trace.json",
		"the `FILE` for --profile's trace, which Perfetto opens; \"\" for none")
	for _, name := range [...]string{"runs", "warmup", "batch"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
	return cmd
}

func (b *benchCommand) checkUsage(cmd *cobra.Command) error {
	switch {
	case b.runs < 1 || b.runs > mostRuns:
		return fmt.Errorf("--runs is from 1 to %d, not %d", mostRuns, b.runs)
	case b.warmup < 0:
		return fmt.Errorf("--warmup can't be %d", b.warmup)
	case b.batch < 1:
		return fmt.Errorf("--batch can't be %d", b.batch)
	case !b.profile && cmd.Flags().Changed("trace"):
		return fmt.Errorf("--trace %q goes with --profile", b.trace)
	case len(b.inputs) > 0 && cmd.Flags().Changed("batch"):
		return fmt.Errorf("--batch %d sizes made-up inputs, so it can't go with --input", b.batch)
	}
	return b.check()
}

func (b *benchCommand) run(cmd *cobra.Command, args []string) error {
	var madeUp inputSource
	if len(b.inputs) == 0 {
		madeUp = b.makeUpInputs
	}
	c, err := b.prepare(cmd, args[0], madeUp)
	if err != nil {
		return err
	}
	ctx, first := cmd.Context(), make([]time.Duration, 1)
	if err := c.time(ctx, first); err != nil {
		return err
	}
	for range b.warmup {
		if _, err := c.signature.Run(ctx, c.inputs); err != nil {
			return err
		}
	}
	report := benchReport{LoadMS: milliseconds(c.loading), FirstMS: milliseconds(first[0]), Runs: b.runs}
	if b.cpuProfile == "" {
		err = report.measure(ctx, c)
	} else {
		err = writeFile(ctx, b.cpuProfile, func(w io.Writer) error {
			if err := pprof.StartCPUProfile(w); err != nil {
				return err
			}
			defer pprof.StopCPUProfile()
			return report.measure(ctx, c)
		})
	}
	if err != nil {
		return err
	}
	if b.profile {
		if report.Steps, err = b.profileSteps(cmd, c); err != nil {
			return err
		}
	}
	if b.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
	}
	return report.print(cmd.OutOrStdout())
}

// time fills times with those of as many runs.
func (c *call) time(ctx context.Context, times []time.Duration) error {
	for i := range times {
		start := time.Now()
		if _, err := c.signature.Run(ctx, c.inputs); err != nil {
			return err
		}
		times[i] = time.Since(start)
	}
	return nil
}

func (r *benchReport) measure(ctx context.Context, c *call) error {
	times := make([]time.Duration, r.Runs)
	var before, after runtime.MemStats
	runtime.GC() // The load's garbage is not the runs' to collect.
	runtime.ReadMemStats(&before)
	if err := c.time(ctx, times); err != nil {
		return err
	}
	runtime.ReadMemStats(&after)
	r.AllocsPerRun = (after.Mallocs - before.Mallocs) / uint64(r.Runs) // Whole, as "go test" has it.
	r.MedianMS, r.P99MS = percentiles(times)
	return nil
}

func percentiles(times []time.Duration) (medianMS, p99MS float64) {
	slices.Sort(times)
	n := len(times)
	return milliseconds((times[(n-1)/2] + times[n/2]) / 2), milliseconds(times[n-1-n/100])
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func (r *benchReport) print(w io.Writer) error {
	if err := printSteps(w, r.Steps); err != nil {
		return err
	}
	format := func(ms float64) string {
		if ms < 1 {
			return fmt.Sprintf("%8.1f µs", ms*1000)
		}
		return fmt.Sprintf("%8.2f ms", ms)
	}
	_, err := fmt.Fprintf(w, "load      %s\nfirst run %s\nmedian    %s\np99       %s\n%d runs, %d allocations each\n",
		format(r.LoadMS), format(r.FirstMS), format(r.MedianMS), format(r.P99MS), r.Runs, r.AllocsPerRun)
	return err
}

// makeUpInputs gives integers the value 0, which is a valid index, and floats the same random values every time.
func (b *benchCommand) makeUpInputs(specs []tenon.Spec) (tenon.Tensors, error) {
	tensors, random := tenon.Tensors{}, rand.New(rand.NewPCG(1, 2))
	for _, spec := range specs {
		if spec.Optional {
			continue
		}
		input := inputOf(spec)
		shape := input.Shape.Clone()
		if shape.Rank() > 0 && shape[0] == dense.Unknown {
			shape[0] = b.batch
		}
		if !shape.Known() || !input.DType.IsPlain() {
			return nil, status.Errorf(status.InvalidArgument,
				"input %q is %v %v, which can't be made up; give it with --input", spec.Key, spec.DType, spec.Shape)
		}
		t, err := dense.New(input.DType, shape)
		if err != nil {
			return nil, status.Annotate(err, "input %q", spec.Key)
		}
		if input.DType.IsFloat() || input.DType.IsComplex() {
			for i := range t.Len() {
				t.SetFloat(i, float64(random.Float32()))
			}
		}
		tensors[spec.Key] = (*tensor.Tensor)(t)
	}
	return tensors, nil
}
