package vfs

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/status"
)

const (
	blockSize    = 4 << 20 // Large enough that a request's latency is a small part of its time.
	blocksAhead  = 8
	blocksKept   = 24
	mostRequests = 16 // At once, for one file.
)

type progressKey struct{}

// WithProgress returns a context under which downloads are reported: whenever a range of a file that is not on this
// machine has arrived, with the bytes of it that have so far, and its size. A file may be closed before all of it has.
// The calls for one file come one at a time, but those for several may overlap.
func WithProgress(ctx context.Context, report func(name string, arrived, size int64)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// fetcher turns reads of any size into requests for whole blocks.
type fetcher struct {
	ctx      context.Context
	cancel   context.CancelFunc
	reader   Reader
	name     string
	size     int64
	slots    chan struct{}
	requests sync.WaitGroup

	mu     sync.Mutex
	kept   []*block       // The oldest first.
	wanted map[int64]bool // True for the blocks that have been read from, and false for those only fetched ahead.
	closed bool

	reporting sync.Mutex
	report    func(name string, arrived, size int64)
	arrived   int64
}

type block struct {
	number int64
	data   []byte
	unread int
	done   chan struct{}
	err    error
}

func newFetcher(ctx context.Context, name string, r Reader) *fetcher {
	f := &fetcher{
		reader: r, name: name, size: r.Info().Size, slots: make(chan struct{}, mostRequests), wanted: map[int64]bool{},
	}
	f.ctx, f.cancel = context.WithCancel(ctx)
	f.report, _ = ctx.Value(progressKey{}).(func(string, int64, int64))
	return f
}

func (f *fetcher) lengthOf(number int64) int { return int(min(blockSize, f.size-number*blockSize)) }

// start begins to fetch a block into data. The caller holds the lock.
func (f *fetcher) start(number int64, data []byte) *block {
	b := &block{number: number, data: data, unread: len(data), done: make(chan struct{})}
	f.requests.Go(func() {
		defer close(b.done)
		f.slots <- struct{}{}
		defer func() { <-f.slots }()
		if b.err = f.ctx.Err(); b.err == nil {
			b.err = f.reader.ReadRange(f.ctx, data, number*blockSize)
		}
		if b.err == io.EOF { //nolint:errorlint // One that is wrapped is a cut connection, and has its own code.
			b.err = status.Errorf(status.DataLoss, "it ends before the %d bytes that it should have", f.size)
		}
		if b.err == nil && f.report != nil {
			f.reporting.Lock()
			defer f.reporting.Unlock()
			f.arrived = min(f.arrived+int64(len(data)), f.size)
			f.report(f.name, f.arrived, f.size)
		}
	})
	return b
}

// keep begins to fetch a block into a buffer of its own. The caller holds the lock.
func (f *fetcher) keep(number int64) *block {
	if len(f.kept) == blocksKept {
		f.kept = slices.Delete(f.kept, 0, 1)
	}
	b := f.start(number, make([]byte, f.lengthOf(number)))
	f.kept = append(f.kept, b)
	return b
}

// share is the part of a read that one block serves. The target is nil if the block is fetched into its place.
type share struct {
	*block
	target []byte
	offset int
}

// plan begins all the requests that a read needs, and those that are likely to be needed next.
func (f *fetcher) plan(p []byte, offset int64) (shares []share, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, status.Errorf(status.FailedPrecondition, "%w", os.ErrClosed)
	}
	number, within := offset/blockSize, int(offset%blockSize)
	for ; len(p) > 0; number, within = number+1, 0 {
		s := share{target: p[:min(len(p), f.lengthOf(number)-within)], offset: within}
		p, f.wanted[number] = p[len(s.target):], true
		switch i := slices.IndexFunc(f.kept, func(b *block) bool { return b.number == number }); {
		case i >= 0:
			s.block = f.kept[i]
		case len(s.target) == f.lengthOf(number):
			s = share{block: f.start(number, s.target)}
		default:
			s.block = f.keep(number)
		}
		shares = append(shares, s)
	}
	// The longer the run of blocks that has been read, the further ahead to go.
	for ahead := int64(0); ahead < blocksAhead && f.wanted[number-2-ahead/2]; ahead++ {
		if _, seen := f.wanted[number+ahead]; !seen && (number+ahead)*blockSize < f.size {
			f.wanted[number+ahead] = false
			f.keep(number + ahead)
		}
	}
	return shares, nil
}

// ReadAt takes only ranges within the file.
func (f *fetcher) ReadAt(p []byte, offset int64) (int, error) {
	shares, err := f.plan(p, offset)
	for _, s := range shares {
		<-s.done
		if err = cmp.Or(err, s.err); s.target == nil {
			continue
		}
		if s.err == nil {
			copy(s.target, s.data[s.offset:])
		}
		f.mu.Lock()
		if s.unread -= len(s.target); s.unread <= 0 || s.err != nil {
			f.kept = slices.DeleteFunc(f.kept, func(b *block) bool { return b == s.block })
		}
		f.mu.Unlock()
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f *fetcher) Close() error {
	f.mu.Lock()
	again := f.closed
	f.closed, f.kept = true, nil
	f.mu.Unlock()
	if again {
		return nil
	}
	f.cancel()
	f.requests.Wait()
	return f.reader.Close()
}
