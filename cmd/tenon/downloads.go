package main

import (
	"context"
	"io"
	"os"
	"path"
	"sync"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/tenon-ml/tenon/vfs"
)

// smallestShown is the size of the smallest file whose download gets a bar.
const smallestShown = 16 << 20

// watchDownloads shows the downloads under a context if out is a terminal, until finish is called.
func watchDownloads(ctx context.Context, out io.Writer) (_ context.Context, finish func()) {
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return ctx, func() {}
	}
	d := &downloads{out: out, bars: map[string]*mpb.Bar{}}
	return vfs.WithProgress(ctx, d.report), d.finish
}

type downloads struct {
	out     io.Writer
	mu      sync.Mutex
	display *mpb.Progress // Nil until there is something to show.
	bars    map[string]*mpb.Bar
}

func (d *downloads) report(name string, arrived, size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if size < smallestShown || d.bars == nil {
		return
	}
	if d.display == nil {
		d.display = mpb.New(mpb.WithOutput(d.out), mpb.WithAutoRefresh())
	}
	if d.bars[name] == nil {
		d.bars[name] = d.display.AddBar(size, mpb.PrependDecorators(decor.Name(printable(path.Base(name)))),
			mpb.AppendDecorators(decor.CountersKibiByte("%.0f of %.0f")))
	}
	d.bars[name].SetCurrent(arrived)
}

func (d *downloads) finish() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, bar := range d.bars {
		bar.Abort(true) // A signature may need only a part of a file.
	}
	if d.bars = nil; d.display != nil {
		d.display.Wait()
	}
}
