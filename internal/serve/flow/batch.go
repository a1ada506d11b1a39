package flow

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/serve/config"
)

// defaultRows is TensorFlow Serving's max_batch_size.
const defaultRows = 1000

// Batcher runs concurrent requests whose rows are alike as one. Whatever can't be merged, and each member of a batch
// that fails, runs alone, so the function must have no side effects.
type Batcher struct {
	limits config.Batching
	gate   *Gate
	run    Run
	alone  Run

	// An output may have as many rows as the inputs by chance, so batches are split only once that has held for two
	// numbers of rows, and never again after it has not.
	firstRows       atomic.Int64
	proven, refuted atomic.Bool

	mu   sync.Mutex
	open map[string]*batch // By the dtypes and shapes of the rows.
}

// batch is requests that will run together. The batcher's lock guards it until it is closed to new members.
type batch struct {
	members []*member
	rows    int
	waiting int           // The members that have not given up.
	ready   chan struct{} // Has a value once there is no reason to wait for more.
	cancel  context.CancelFunc
	done    chan struct{}
}

type member struct {
	inputs, outputs []*dense.Tensor // No outputs means that it must run alone.
	rows            int
}

// NewBatcher returns a batcher that holds no goroutine while it has no requests.
func NewBatcher(limits config.Batching, gate *Gate, run Run) *Batcher {
	limits.MaxRows = cmp.Or(max(limits.MaxRows, 0), defaultRows)
	limits.Sizes = slices.Sorted(slices.Values(limits.Sizes))
	return &Batcher{limits: limits, gate: gate, run: run, alone: gate.Limit(run), open: map[string]*batch{}}
}

// Run is a [Run]. It may read the inputs after it has returned an error.
func (b *Batcher) Run(ctx context.Context, inputs []*dense.Tensor) ([]*dense.Tensor, error) {
	kind, rows := kindOf(inputs)
	if rows == 0 || b.refuted.Load() {
		return b.alone(ctx, inputs)
	}
	if rows < b.limits.MaxRows {
		m := &member{inputs: inputs, rows: rows}
		joined := b.join(ctx, kind, m)
		select {
		case <-ctx.Done():
			b.abandon(kind, joined)
			return nil, stopped(ctx)
		case <-joined.done:
		}
		if m.outputs != nil {
			return m.outputs, nil
		}
	}
	outputs, err := b.alone(ctx, inputs)
	if err == nil {
		b.follows(outputs, rows)
	}
	return outputs, err
}

// kindOf returns what requests must share to be merged, and the number of rows. That is 0 if the inputs differ in it.
func kindOf(inputs []*dense.Tensor) (kind string, rows int) {
	key := make([]byte, 0, 64)
	for _, t := range inputs {
		if t == nil {
			key = append(key, 0)
			continue
		}
		if t.Rank() == 0 || t.Shape()[0] == 0 || rows > 0 && t.Shape()[0] != rows {
			return "", 0
		}
		rows, key = t.Shape()[0], append(key, byte(t.DType()), byte(t.Rank()))
		for _, size := range t.Shape()[1:] {
			key = binary.AppendUvarint(key, uint64(size))
		}
	}
	return string(key), rows
}

func (b *Batcher) join(ctx context.Context, kind string, m *member) *batch {
	b.mu.Lock()
	defer b.mu.Unlock()
	open := b.open[kind]
	if open != nil && open.rows+m.rows > b.limits.MaxRows {
		open.hurry()
		open = nil
	}
	if open == nil {
		life, cancel := context.WithCancel(context.Background())
		open = &batch{ready: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{})}
		b.open[kind] = open
		go b.process(life, kind, open)
	}
	open.members, open.rows, open.waiting = append(open.members, m), open.rows+m.rows, open.waiting+1
	// The wait must not be why a request is late or refused.
	deadline, limited := ctx.Deadline()
	if open.rows == b.limits.MaxRows || b.gate.isCrowded() || limited && time.Until(deadline)/2 < b.limits.Wait {
		open.hurry()
	}
	return open
}

func (c *batch) hurry() {
	select {
	case c.ready <- struct{}{}:
	default:
	}
}

// abandon stops a batch if no member wants it any more.
func (b *Batcher) abandon(kind string, c *batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.waiting--; c.waiting == 0 {
		b.close(kind, c)
		c.cancel()
	}
}

func (b *Batcher) close(kind string, c *batch) {
	if b.open[kind] == c {
		delete(b.open, kind)
	}
}

// process runs a batch, which takes new members until its turn has come.
func (b *Batcher) process(ctx context.Context, kind string, c *batch) {
	defer close(c.done)
	defer c.cancel()
	defer ops.Recover(new(error)) // The members then run alone, and whoever is at fault hears of it.
	if b.limits.Wait > 0 {
		select {
		case <-c.ready:
		case <-time.After(b.limits.Wait):
		case <-ctx.Done():
			return
		}
	}
	if b.gate.takeTurn(ctx) != nil {
		return
	}
	defer b.gate.endTurn()
	b.mu.Lock()
	b.close(kind, c)
	b.mu.Unlock()
	rows, inputs := c.rows, c.members[0].inputs
	if len(c.members) > 1 {
		if i, _ := slices.BinarySearch(b.limits.Sizes, rows); i < len(b.limits.Sizes) {
			rows = min(b.limits.Sizes[i], b.limits.MaxRows)
		}
		if inputs = merge(c.members, rows); inputs == nil {
			return
		}
	}
	switch outputs, err := b.run(ctx, inputs); {
	case err != nil:
	case len(c.members) == 1:
		b.follows(outputs, rows)
		c.members[0].outputs = outputs
	case b.follows(outputs, rows):
		split(outputs, c.members)
	}
}

// follows notes whether the outputs of a run had a row for each of the inputs', and reports whether they always do.
func (b *Batcher) follows(outputs []*dense.Tensor, rows int) bool {
	for _, t := range outputs {
		if t.Rank() == 0 || t.Shape()[0] != rows {
			b.refuted.Store(true)
		}
	}
	if !b.firstRows.CompareAndSwap(0, int64(rows)) && b.firstRows.Load() != int64(rows) {
		b.proven.Store(true)
	}
	return b.proven.Load() && !b.refuted.Load()
}

// merge joins the members' inputs, and repeats the first row to make up so many. It returns nil if they are too large.
func merge(members []*member, rows int) []*dense.Tensor {
	merged := make([]*dense.Tensor, len(members[0].inputs))
	for i, first := range members[0].inputs {
		if first == nil {
			continue
		}
		t, err := dense.New(first.DType(), dense.WithRows(rows, first.Shape()[1:]))
		if err != nil {
			return nil
		}
		at, row := 0, first.Shape()[1:].Len()
		for _, m := range members {
			dense.Copy(t, at, m.inputs[i], 0, m.rows*row)
			at += m.rows * row
		}
		for ; at < t.Len(); at += row {
			dense.Copy(t, at, first, 0, row)
		}
		merged[i] = t
	}
	return merged
}

func split(outputs []*dense.Tensor, members []*member) {
	at := 0
	for _, m := range members {
		parts := make([]*dense.Tensor, len(outputs))
		for i, t := range outputs {
			row := t.Shape()[1:]
			part := t.Section(at*row.Len(), dense.WithRows(m.rows, row))
			parts[i] = &part
		}
		m.outputs, at = parts, at+m.rows
	}
}
