package savedmodel

import (
	"bytes"
	"io"
	"io/fs"
	"math"

	"github.com/tenon-ml/tenon/status"
)

// maxFileSize is the size of the largest message that TensorFlow writes or reads.
const maxFileSize = math.MaxInt32 - bytes.MinRead

// readGraphFile returns a file's content, unless its head shows another format. It makes one pass, so the file may
// be a pipe.
func readGraphFile(fsys fs.FS, name string) ([]byte, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, status.Annotate(err, "reading the model")
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	var data bytes.Buffer
	if _, err := data.ReadFrom(io.LimitReader(file, headSize)); err != nil {
		return nil, status.Annotate(err, "reading %s", name)
	}
	if err := refuseForeign(name, data.Bytes()); err != nil {
		return nil, err
	}
	tooLarge := notAModel(name, "a file of 2 GiB or more", "no graph is so large")
	if info, err := file.Stat(); err == nil {
		if info.Size() >= maxFileSize {
			return nil, tooLarge
		}
		data.Grow(max(int(info.Size())-data.Len(), 0) + bytes.MinRead)
	}
	if _, err := data.ReadFrom(io.LimitReader(file, int64(maxFileSize-data.Len()))); err != nil {
		return nil, status.Annotate(err, "reading %s", name)
	}
	if data.Len() == maxFileSize {
		return nil, tooLarge
	}
	return data.Bytes(), nil
}

// peek returns the head of a regular file, and nothing for whatever is not one or can't be read.
func peek(fsys fs.FS, name string) []byte {
	if info, err := fs.Stat(fsys, name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := fsys.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	head, _ := io.ReadAll(io.LimitReader(file, headSize))
	return head
}
