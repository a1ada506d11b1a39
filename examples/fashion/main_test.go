package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/internal/contexttest"
	"github.com/tenon-ml/tenon/tensor"
	"github.com/tenon-ml/tenon/vfs"
)

// stored returns the bits of the floats in a run's checkpoint.
func stored(t *testing.T, out string) (all []byte) {
	r := must(checkpoint.Open(t.Context(), vfs.Join(out, "checkpoint")))
	defer func() { must(0, r.Close()) }()
	for _, e := range r.Entries() {
		if e.DType == tensor.Float32 {
			all = must(binary.Append(all, binary.LittleEndian, must(tensor.Data[float32](must(r.Read(e.Key))))))
		}
	}
	return all
}

func TestAnInterruptedRunEndsLikeAWholeOne(t *testing.T) {
	whole := options{data: t.TempDir(), out: t.TempDir(), epochs: 2, batch: 2, validation: 2, seed: 1}
	set := stripes(8)
	for _, part := range []string{"train", "t10k"} {
		writePart(whole.data, part, zipped(idx(set.pixels, 8, side, side)), idx(set.labels, 8))
	}
	var said strings.Builder
	must(0, run(t.Context(), whole, &said))

	resumed := whole
	resumed.out = "ram://runs" + filepath.ToSlash(t.TempDir())
	if err := run(contexttest.EndingAfter(t.Context(), 2), resumed, &said); !errors.Is(err, context.Canceled) {
		t.Fatalf("want it to be cancelled, got %v", err)
	}
	must(0, run(t.Context(), resumed, &said))
	for _, want := range []string{"epoch 2/2 took", "test accuracy 1.0000", "stopped after 2 steps", "2 of 6 steps"} {
		if !strings.Contains(said.String(), want) {
			t.Errorf("want %q in:\n%s", want, &said)
		}
	}
	if !bytes.Equal(stored(t, whole.out), stored(t, resumed.out)) {
		t.Error("the checkpoints differ")
	}
	if logs := must(vfs.List(t.Context(), vfs.Join(resumed.out, "logs"))); len(logs) != 2 {
		t.Errorf("want an event file for each start, got %v", logs)
	}

	model := must(tenon.Load(t.Context(), vfs.Join(resumed.out, "model")))
	out := must(model.Run(t.Context(), tenon.Tensors{"images": must(tensor.FromSlice(set.pixels, 8, side, side, 1))}))
	for i, label := range set.labels {
		row := must(tensor.Data[float32](out["probabilities"]))[i*classes:][:classes]
		if row[label] != slices.Max(row) {
			t.Errorf("image %d is of class %d, and the saved model gives %v", i, label, row)
		}
	}

	resumed.epochs++
	if err := run(t.Context(), resumed, io.Discard); err == nil || !strings.Contains(err.Error(), "--epochs 2") {
		t.Errorf("want an error with the checkpoint's settings, got %v", err)
	}
}

// The bytes are those that tf.io.TFRecordWriter writes for an Event with this wall time, step and scalar.
func TestEventsAreTensorFlows(t *testing.T) {
	const want = "1b000000000000001a0d9e13090000000000000c4010ac022a0d0a0b0a046c6f7373150000803e87f80808"
	if got := hex.EncodeToString(record(time.Unix(3, 5e8), 300, eventSummary,
		scalarSummary("loss", 0.25))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
