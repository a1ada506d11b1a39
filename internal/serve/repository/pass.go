package repository

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenon-ml/tenon/internal/ops"
	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/serve/config"
	"github.com/tenon-ml/tenon/status"
)

// pass is one look at a model's base path, with the loads that follow from it.
type pass[T any] struct {
	*Model[T]
	ctx    context.Context
	wanted config.Model
	// asked tells that someone waits for the outcome, so nothing is put off.
	asked bool

	notes   map[string]bool
	pending map[int64]bool // The versions that are wanted and can't be served yet.
	fault   error          // The first.
	retry   bool
}

// note warns of something unless the pass before did.
func (p *pass[T]) note(message string, args ...any) {
	key := fmt.Sprint(message, args)
	if p.notes[key] = true; !p.said[key] && p.ctx.Err() == nil {
		p.log.Warn(message, args...)
	}
}

// run makes the pass. A panic, such as a file system's, fails only that.
func (p *pass[T]) run() (err error) {
	looked := false
	defer func() {
		if !looked && err != nil {
			p.note("can't look for versions", "error", err)
			p.retry = true
		}
	}()
	defer ops.Recover(&err)
	folders, err := p.folders()
	if err != nil {
		return err
	}
	p.pending = map[int64]bool{}
	quota := max(p.wanted.Latest, 1)
	if p.wanted.All {
		quota = max(len(folders), 1)
	} else if p.wanted.Versions != nil {
		quota, folders = len(p.wanted.Versions), p.specific(folders)
	}
	var good []*Version[T]
	for _, f := range folders {
		if len(good) == quota {
			break
		}
		if v := p.consider(f); p.ctx.Err() != nil {
			return p.ctx.Err()
		} else if v != nil {
			good = append(good, v)
		}
	}
	if len(folders) == 0 && p.wanted.Versions == nil {
		p.note("waiting for a version: a folder named by a number", "base_path", p.wanted.BasePath)
	}
	p.serve(good, quota)
	p.tidy(p.pending)
	looked = true
	return cmp.Or(p.fault, p.checkLabels())
}

// specific returns the folders that the policy lists.
func (p *pass[T]) specific(folders []folder) (listed []folder) {
	for _, number := range slices.Backward(p.wanted.Versions) {
		if i := slices.IndexFunc(folders, func(f folder) bool { return f.number == number }); i >= 0 {
			listed = append(listed, folders[i])
			continue
		}
		err := status.Errorf(status.NotFound, "there is no version %d under %s", number, p.wanted.BasePath)
		p.note("waiting for a version", "error", err)
		p.pending[number], p.fault = true, cmp.Or(p.fault, err)
	}
	return listed
}

// serve publishes the good versions, and keeps those old ones that stand in for a pending one or have a label.
func (p *pass[T]) serve(good []*Version[T], quota int) {
	standIns := min(len(p.pending), quota-len(good))
	if p.wanted.All {
		standIns = 0
	}
	if len(good) == 0 {
		standIns = min(max(standIns, 1), quota)
	}
	current := p.view.Load()
	labels := p.labels(current)
	labelled := slices.Collect(maps.Values(labels))
	var held []*Version[T]
	for _, old := range current.versions {
		switch {
		case slices.Contains(good, old):
		case standIns > 0 && !slices.Contains(current.held, old):
			good, standIns = append(good, old), standIns-1
		case slices.Contains(labelled, old.Number):
			good, held = append(good, old), append(held, old)
		}
	}
	p.publish(&view[T]{good, labels, held})
}

// labels returns the labels that are wanted. One whose version is not loaded stays where it was.
func (p *pass[T]) labels(current *view[T]) map[string]int64 {
	labels := map[string]int64{}
	for label, number := range p.wanted.Labels {
		former, had := current.labels[label]
		switch {
		case current.find(number) != nil:
			labels[label] = number
		case had && current.find(former) != nil:
			labels[label] = former
		case p.settings.EarlyLabels:
			labels[label] = number
		}
	}
	return labels
}

func (p *pass[T]) checkLabels() (first error) {
	served := p.view.Load().labels
	for _, label := range slices.Sorted(maps.Keys(p.wanted.Labels)) {
		if number, ok := served[label]; !ok || number != p.wanted.Labels[label] {
			err := status.Errorf(status.FailedPrecondition,
				"the label %q can't point at version %d, which is not currently available for inference", label,
				p.wanted.Labels[label])
			p.note("a label waits for its version", "error", err)
			first = cmp.Or(first, err)
		}
	}
	return first
}

// consider returns the version that serves a folder, which it loads if it is time to, or nil.
func (p *pass[T]) consider(f folder) *Version[T] {
	served := p.view.Load().find(f.number)
	if served != nil && served.folder != f.path {
		served = nil
	}
	if served != nil && !p.asked && p.records[f.number] == nil && !served.isDue() {
		return served
	}
	now := stampOf(p.ctx, f.path)
	if served != nil && served.stamp == now {
		served.checked = time.Now()
		p.forget(f.number)
		return served
	}
	r := record{state: spb.ModelVersionStatus_START, stamp: now}
	last := p.records[f.number]
	settled := last != nil && last.stamp == now
	if settled {
		r = *last
	}
	switch {
	case p.asked:
	case !settled && p.Available() && p.settings.Poll > 0: // It may still be being copied.
		p.set(f.number, r)
		p.pending[f.number] = true
		return served
	case r.tries > p.settings.Retries || r.tries > 0 && time.Since(r.tried) < p.settings.RetryAfter:
		p.pending[f.number], p.retry = true, p.retry || r.tries <= p.settings.Retries
		return served
	}
	return cmp.Or(p.attempt(f, r), served)
}

// isDue reports whether to look for changes in the files. A copy that had stalled goes on soon if at all, so looks
// grow rarer, which matters where each listing is paid for.
func (v *Version[T]) isDue() bool {
	return time.Since(v.checked) >= min(time.Since(v.loaded)/4, time.Minute)
}

func (p *pass[T]) forget(number int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.records, number)
}

// attempt loads a folder and serves it beside the others, or records why not and returns nil.
func (p *pass[T]) attempt(f folder, r record) *Version[T] {
	start := time.Now()
	r.state, r.err = spb.ModelVersionStatus_LOADING, nil
	p.set(f.number, r)
	value, err := p.load(p.ctx, f.number, f.path, p.Available())
	if err == nil && stampOf(p.ctx, f.path) != r.stamp {
		err = status.Errorf(status.Aborted, "the files in %s changed while they were being loaded", f.path)
	}
	if p.ctx.Err() != nil {
		p.forget(f.number)
		return nil
	}
	if err != nil {
		r.state, r.err, r.tries, r.tried = spb.ModelVersionStatus_END, err, r.tries+1, time.Now()
		p.set(f.number, r)
		p.log.Error("can't load", "version", f.number, "error", err)
		p.pending[f.number], p.retry = true, p.retry || r.tries <= p.settings.Retries
		p.fault = cmp.Or(p.fault, status.Annotate(err, "version %d", f.number))
		return nil
	}
	v := &Version[T]{
		Value: value, Number: f.number, users: new(atomic.Int64), folder: f.path, stamp: r.stamp, loaded: time.Now(),
	}
	v.checked = v.loaded
	current := p.view.Load()
	others := slices.DeleteFunc(slices.Clone(current.versions), func(old *Version[T]) bool {
		return old.Number == f.number
	})
	p.publish(&view[T]{append(others, v), current.labels, current.held})
	p.forget(f.number)
	p.log.Info("loaded", "version", f.number, "folder", f.path, "took", time.Since(start).Round(time.Millisecond))
	return v
}
