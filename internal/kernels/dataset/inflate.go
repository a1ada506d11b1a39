package dataset

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"

	"github.com/tenon-ml/tenon/status"
)

var errUnfinished = errors.New("its compressed data is cut short")

// inflate returns the content of a file of the kind "GZIP" or "ZLIB". A fault of the data is DATA_LOSS, and one of the
// file system keeps its code.
func inflate(file io.Reader, compression string) (_ io.Reader, err error) {
	r := &inflater{file: watched{Reader: file}}
	if compression == "GZIP" {
		r.content, err = gzip.NewReader(&r.file)
	} else {
		r.content, err = zlib.NewReader(&r.file)
	}
	return r, r.explain(err)
}

type inflater struct {
	file    watched
	content io.Reader
}

func (r *inflater) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	return n, r.explain(err)
}

func (r *inflater) explain(err error) error {
	switch {
	case err != nil && r.file.fault != nil:
		return r.file.fault
	case err == nil || isEnd(err):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errUnfinished
	}
	return status.Errorf(status.DataLoss, "it can't be decompressed; check compression_type: %w", err)
}

// watched remembers why reading has failed.
type watched struct {
	io.Reader
	fault error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !isEnd(err) {
		w.fault = err
	}
	return n, err
}
