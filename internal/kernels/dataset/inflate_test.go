package dataset_test

import (
	"compress/gzip"
	"compress/zlib"
	"io"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/tfrecord"
	"github.com/tenon-ml/tenon/status"
)

// flushed returns the file of a writer that has not been closed.
func flushed(t *testing.T, compression, content string) string {
	var file strings.Builder
	var w interface {
		io.Writer
		Flush() error
	} = zlib.NewWriter(&file)
	if compression == "GZIP" {
		w = gzip.NewWriter(&file)
	}
	if _, err := io.WriteString(w, content); err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	return file.String()
}

func twoRecords() string {
	return string(tfrecord.Append(tfrecord.Append(nil, []byte("one")), []byte("two")))
}

func TestUnfinishedCompressedFiles(t *testing.T) {
	whole := twoRecords()
	for _, kind := range []string{"GZIP", "ZLIB"} {
		p := newPipeline(t, map[string]string{
			"empty": "", "open": flushed(t, kind, whole), "cut": flushed(t, kind, whole[:len(whole)-2]),
			"text": flushed(t, kind, "a\nb"),
		})
		p.want(p.reader("TFRecordDataset", kind, "empty", "open", "cut"), "one", "two", "one", "DATA_LOSS")
		p.want(p.reader("TextLineDataset", kind, "empty", "text"), "a", "DATA_LOSS")
	}
}

func TestACutConnectionIsNotTheEndOfAFile(t *testing.T) {
	whole := twoRecords()
	for _, cause := range []error{io.EOF, io.ErrUnexpectedEOF} {
		p := newPipeline(t, map[string]string{
			"text": "a\nb", "records": whole, "part": whole[:len(whole)-2], "packed": flushed(t, "GZIP", whole),
		})
		p.files.cut = status.Errorf(status.Unavailable, "the reply has stopped: %w", cause)
		p.want(p.reader("TextLineDataset", "", "text"), "a", "UNAVAILABLE")
		p.want(p.reader("TFRecordDataset", "", "records", "part"), "one", "two", "UNAVAILABLE", "one", "UNAVAILABLE")
		p.want(p.reader("TFRecordDataset", "GZIP", "packed"), "one", "two", "UNAVAILABLE")
	}
}
