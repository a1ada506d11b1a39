package bundle

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"sync"

	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// shard is an open data file.
type shard struct {
	name string
	file fs.File
	at   io.ReaderAt
	// chunk is how much to read at a time.
	chunk int
}

// openShard opens a data file that must have at least need bytes.
func openShard(fsys fs.FS, name string, need int64) (*shard, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, openError(name, err)
	}
	s := &shard{name: name, file: file, chunk: chunkSize}
	if _, distant := file.(*vfs.File); distant {
		s.chunk = distantChunkSize
	}
	switch file := file.(type) {
	case io.ReaderAt:
		s.at = file
	case io.ReadSeeker:
		s.at = &seekingReader{file: file}
	default:
		s.at = bufferedReader(sync.OnceValues(func() ([]byte, error) { return io.ReadAll(file) }))
	}
	if err := s.check(need); err != nil {
		_ = file.Close() // Nothing was written, and the first error says more.
		return nil, err
	}
	return s, nil
}

func (s *shard) check(need int64) error {
	const largestPointer = 1024
	info, err := s.file.Stat()
	switch {
	case err != nil:
		return openError(s.name, err)
	case info.IsDir():
		return status.Errorf(status.FailedPrecondition, "%s is a folder, not a checkpoint's data file", s.name)
	}
	// A pointer can be longer than the few variables that it stands for.
	if size := info.Size(); size != need && size <= largestPointer {
		head := make([]byte, max(size, 0))
		if err := s.read(head, 0); err != nil {
			return err
		}
		if err := RefusePointer(s.name, head); err != nil {
			return err
		}
	}
	if info.Size() < need {
		return corrupt("%s is cut short: it has %d bytes, and its index needs %d", s.name, info.Size(), need)
	}
	return nil
}

// read fills p from an offset.
func (s *shard) read(p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	n, err := s.at.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == nil || err == io.EOF || err == io.ErrUnexpectedEOF: //nolint:errorlint // Wrapped, it is a network's.
		return corrupt("%s is cut short: it ends before byte %d", s.name, offset+int64(len(p)))
	}
	return status.Annotate(err, "reading %s", s.name)
}

func openError(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return status.Errorf(status.NotFound, "the checkpoint's file %s is missing: %w", name, fs.ErrNotExist)
	}
	return status.Annotate(err, "opening %s", name)
}

// seekingReader reads at offsets of a file that can only seek.
type seekingReader struct {
	mu   sync.Mutex
	file io.ReadSeeker
}

func (r *seekingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := r.file.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return io.ReadFull(r.file, p)
}

// bufferedReader reads at offsets of a file that can't even seek, such as a member of a zip archive. It gives the
// whole content, which it holds from its first use.
type bufferedReader func() ([]byte, error)

func (content bufferedReader) ReadAt(p []byte, offset int64) (int, error) {
	data, err := content()
	if err != nil {
		return 0, err
	}
	return bytes.NewReader(data).ReadAt(p, offset)
}
