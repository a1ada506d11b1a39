package checkpoint

import (
	"context"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Reader is an open checkpoint. It is safe for concurrent use until it is closed.
type Reader struct {
	bundle  *bundle.Reader
	entries []Entry
}

// Entry describes a stored tensor.
type Entry struct {
	Key   string
	DType tensor.DType
	Shape tensor.Shape
}

// Open reads the index of the checkpoint with a prefix. That of a SavedModel is "variables/variables" in its folder.
// If the prefix is a URL, the context governs later reads too.
func Open(ctx context.Context, prefix string) (*Reader, error) {
	prefix, release, err := durable.Claim(ctx, prefix)
	if err != nil {
		return nil, status.Annotate(err, "opening a checkpoint")
	}
	defer release()
	b, err := bundle.Open(sandbox.Host{Context: ctx}, location.Slashed(prefix))
	if err != nil {
		return nil, err
	}
	r := &Reader{bundle: b}
	for _, key := range b.Keys() {
		entry, err := b.Entry(key)
		if err != nil {
			_ = b.Close() // Nothing was written, and the first error says more.
			return nil, err
		}
		r.entries = append(r.entries, Entry{key, tensor.DType(entry.DType), engine.PublicShape(entry.Shape)})
	}
	return r, nil
}

// Entries describes the stored tensors, sorted by key.
func (r *Reader) Entries() []Entry {
	entries := make([]Entry, len(r.entries))
	for i, entry := range r.entries {
		entries[i] = Entry{entry.Key, entry.DType, append(tensor.Shape{}, entry.Shape...)}
	}
	return entries
}

// Read returns the tensor under a key, whole even if it was saved in slices, with its checksum verified.
func (r *Reader) Read(key string) (*tensor.Tensor, error) {
	t, err := r.bundle.Read(key)
	return (*tensor.Tensor)(t), err
}

// Close closes the files. Tensors that have been read stay valid.
func (r *Reader) Close() error { return r.bundle.Close() }
