package bundle

import (
	"io"
	"testing"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestACutConnectionIsNotADamagedFile(t *testing.T) {
	for _, end := range []error{io.EOF, io.ErrUnexpectedEOF} {
		cut := status.Errorf(status.Unavailable, "the reply has stopped: %w", end)
		for cause, want := range map[error]status.Code{end: status.DataLoss, cut: status.Unavailable} {
			s := shard{name: "data", at: bufferedReader(func() ([]byte, error) { return nil, cause })}
			statustest.Want(t, s.read(make([]byte, 1), 0), want)
		}
	}
}
