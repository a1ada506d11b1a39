package main

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// progress shows the steps of an epoch: as a bar on a terminal, and elsewhere as a line now and then.
type progress struct {
	out          io.Writer
	title        string
	done, total  int
	began, shown time.Time
	note         atomic.Value // A string, which the bar's goroutine reads.

	display *mpb.Progress // Nil without a terminal.
	bar     *mpb.Bar
}

const lineEvery = 5 * time.Second

func newProgress(out io.Writer, title string, done, total int) *progress {
	p := &progress{out: out, title: title, done: done, total: total, began: time.Now(), shown: time.Now()}
	p.note.Store("")
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.display = mpb.New(mpb.WithOutput(out))
		p.bar = p.display.AddBar(int64(total), mpb.BarRemoveOnComplete(),
			mpb.PrependDecorators(decor.Name(title), decor.CountersNoUnit(" %d/%d")),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return p.note.Load().(string) })))
		p.bar.SetCurrent(int64(done))
	}
	return p
}

func (p *progress) advance(note string) {
	p.done++
	p.note.Store(note)
	if p.display != nil {
		p.bar.Increment()
	} else if time.Since(p.shown) >= lineEvery {
		fmt.Fprintf(p.out, "%s, step %d/%d: %s\n", p.title, p.done, p.total, note)
		p.shown = time.Now()
	}
}

// finish puts a line in the place of the bar.
func (p *progress) finish(result string) {
	p.close()
	fmt.Fprintf(p.out, "%s took %.1fs: %s\n", p.title, time.Since(p.began).Seconds(), result)
}

func (p *progress) close() {
	if p.display != nil {
		p.bar.Abort(true)
		p.display.Wait()
		p.display = nil
	}
}
