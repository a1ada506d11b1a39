package dataset

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/tfrecord"
	"github.com/tenon-ml/tenon/status"
)

func textLines(r *recipe) dataset { return fromFiles(r, nil, readLine) }

func records(r *recipe) dataset {
	var offsets []int
	for _, t := range r.list("byte_offsets") {
		offsets = t.Ints()
		r.require(len(offsets) == r.operands[0].Len(), "there are %d files and %d byte_offsets", r.operands[0].Len(),
			len(offsets))
	}
	return fromFiles(r, offsets, readRecord)
}

// fromFiles returns what read finds in each file in turn, until it gives io.EOF. Any other error abandons the file.
func fromFiles(r *recipe, offsets []int, read func(in *bufio.Reader, l limits.Limits) (string, error)) dataset {
	names, compression := dense.Data[string](r.operands[0]), r.text("compression_type")
	r.require(r.operands[0].Rank() <= 1, "filenames must be a scalar or a vector, and is %v", r.operands[0])
	r.require(r.int("buffer_size", 0) >= autotune, "buffer_size must not be negative")
	r.require(compression == "" || compression == "GZIP" || compression == "ZLIB",
		`compression_type must be "", "ZLIB" or "GZIP", and is %q`, compression)
	return dataset{cardinality: unknown, start: func(c *cursor) puller {
		var file fs.File
		var in *bufio.Reader
		opened := 0
		c.release = func() {
			if file != nil {
				_ = file.Close() // It was only read.
			}
			file, in = nil, nil
		}
		advance := func() (text string, err error) {
			if in == nil {
				opened++
				if file, in, err = openFile(c.env.Files, names[opened-1], compression); err == nil && offsets != nil {
					_, err = in.Discard(offsets[opened-1])
				}
				if err != nil {
					return "", err
				}
			}
			return read(in, c.env.Limits)
		}
		return func() (element, error) {
			for in != nil || opened < len(names) {
				text, err := advance()
				if err == nil {
					return element{dense.Scalar(text)}, nil
				}
				if c.release(); !isEnd(err) {
					return nil, status.Annotate(err, "reading %q", names[opened-1])
				}
			}
			return nil, nil
		}
	}}
}

// openFile may return a file to close together with an error.
func openFile(files ops.Files, name, compression string) (fs.File, *bufio.Reader, error) {
	const buffer = 64 << 10
	if files == nil {
		return nil, nil, status.Errorf(status.PermissionDenied, "the graph has no access to files")
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, nil, err
	}
	in := bufio.NewReaderSize(file, buffer)
	if _, err := in.Peek(1); err != nil || compression == "" { // An empty file has no elements, whatever its kind.
		return file, in, err
	}
	content, err := inflate(in, compression)
	return file, bufio.NewReaderSize(content, buffer), err
}

// isEnd tells the end of a file from a cut connection, whose error may wrap io.EOF.
func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // That is its purpose.

// readLine drops every carriage return, as TensorFlow does, and leaves all other bytes alone.
func readLine(in *bufio.Reader, l limits.Limits) (string, error) {
	var text strings.Builder
	err := bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) {
		if err := l.CheckMemory("a line", 2*text.Cap()); err != nil {
			return "", err
		}
		var part []byte
		part, err = in.ReadSlice('\n')
		text.Write(part)
	}
	line := strings.ReplaceAll(text.String(), "\r", "")
	if line != "" && isEnd(err) {
		err = nil
	}
	return strings.TrimSuffix(line, "\n"), err
}

// readRecord takes compressed data that stops between two records, as that of a writer which is still open does.
func readRecord(in *bufio.Reader, l limits.Limits) (string, error) {
	if _, err := in.Peek(1); errors.Is(err, errUnfinished) {
		return "", io.EOF
	} else if err != nil {
		return "", err
	}
	record, err := tfrecord.Read(in, l)
	return string(record), err
}
