package main

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/tensor"
)

func TestBenchReports(t *testing.T) {
	profile := filepath.Join(t.TempDir(), "cpu.pprof")
	printed := succeed(t, "bench", digits, "-i", seven, "--runs", "3", "--warmup", "0", "--json", "--cpuprofile",
		profile)
	var report map[string]float64
	if err := json.Unmarshal([]byte(printed), &report); err != nil {
		t.Fatal(err)
	}
	keys := []string{"allocs_per_run", "first_ms", "load_ms", "median_ms", "p99_ms", "runs"}
	if !slices.Equal(slices.Sorted(maps.Keys(report)), keys) || report["runs"] != 3 || report["allocs_per_run"] < 1 {
		t.Errorf("got %s", printed)
	}
	if len(read(t, profile)) == 0 {
		t.Error("the profile is empty")
	}
	mustContain(t, succeed(t, "bench", digits, "--runs", "2"), "median", "2 runs")
}

func TestMadeUpInputs(t *testing.T) {
	b := benchCommand{batch: 4}
	got, err := b.makeUpInputs([]tenon.Spec{
		{Key: "x", DType: tensor.Float32, Shape: tensor.Shape{-1, 3}},
		{Key: "gain", DType: tensor.Float32, Optional: true},
	})
	if err != nil || len(got) != 1 || !slices.Equal(got["x"].Shape(), tensor.Shape{4, 3}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, spec := range []tenon.Spec{
		{DType: tensor.Float32}, {DType: tensor.Int32, Shape: tensor.Shape{1, -1}},
		{DType: tensor.String, Shape: tensor.Shape{}},
	} {
		if got, err := b.makeUpInputs([]tenon.Spec{spec}); err == nil {
			t.Errorf("made up %v for %v", got, spec)
		}
	}
}

func TestPercentiles(t *testing.T) {
	for n, want := range map[int][2]float64{1: {1, 1}, 4: {2.5, 4}, 100: {50.5, 99}, 1001: {501, 991}} {
		times := make([]time.Duration, n)
		for i := range times {
			times[i] = time.Duration(n-i) * time.Millisecond
		}
		if median, p99 := percentiles(times); [2]float64{median, p99} != want {
			t.Errorf("of 1 to %d: got %v and %v, want %v", n, median, p99, want)
		}
	}
}

func TestProfileCountsTheWorkAndWritesATrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	var report benchReport
	printed := succeed(t, "bench", digits, "--runs", "3", "--batch", "2", "--profile", "--trace", path, "--json")
	if err := json.Unmarshal([]byte(printed), &report); err != nil {
		t.Fatal(err)
	}
	var flops int64
	for _, step := range report.Steps {
		flops += step.FLOPs
	}
	const perImage = 2 * (8*8*8*9 + 8*8*16*9*8 + 256*10) // Two convolutions and a dense layer.
	if flops != 2*perImage {
		t.Errorf("the steps have %d FLOPs, want %d", flops, 2*perImage)
	}
	var trace struct {
		TraceEvents []struct {
			Name, Ph string
			TS, Dur  float64
		}
	}
	if err := json.Unmarshal([]byte(read(t, path)), &trace); err != nil || len(trace.TraceEvents) != len(report.Steps) {
		t.Fatalf("got %v, %v for %d steps", trace, err, len(report.Steps))
	}
	for i, event := range trace.TraceEvents {
		if event.Name != report.Steps[i].Op || event.Ph != "X" || i > 0 && event.TS < trace.TraceEvents[i-1].TS {
			t.Errorf("event %d is %+v", i, event)
		}
	}
	mustContain(t, succeed(t, "bench", digits, "--runs", "1", "--profile", "--trace", ""), "GFLOP/s", "Softmax",
		"median")
}
