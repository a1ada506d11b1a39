package objects

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// The tests against servers are in internal/fakestores.

func TestRangesInAnyOrderAddUpToTheChecksum(t *testing.T) {
	// These are the published check values, of "123456789".
	for kind, want := range map[CRC]uint64{CRC32: 0xcbf43926, CRC32C: 0xe3069283, CRC64NVME: 0xae8b14860a799888} {
		if got := kind.Update(0, []byte("123456789")); got != want {
			t.Errorf("the polynomial %x gives %x, want %x", kind, got, want)
		}
		const length, ranges = 1237, 9
		data := make([]byte, length*ranges-100)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
		object := Object{Size: int64(len(data)), Checksum: Checksum{Kind: kind, Sum: kind.Update(0, data)}}
		for _, code := range []status.Code{status.OK, status.DataLoss} {
			tally, err := tally{ranges: map[int64]summed{}}, error(nil)
			for _, i := range rand.Perm(ranges) {
				statustest.Want(t, err, status.OK)
				err = tally.add(object, data[i*length:min((i+1)*length, len(data))], int64(i*length))
			}
			statustest.Want(t, err, code)
			data[0]++
			statustest.Want(t, tally.add(object, data[:length], 0), status.DataLoss)
		}
	}
}

func TestASilentServerIsGivenUpButASlowOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		err := Retry{3}.Do(t.Context(), ReplyLimit, func(a *Attempt) error {
			if tries++; a.Doubtful != (tries > 1) {
				t.Errorf("attempt %d is wrong about earlier ones", tries)
			}
			<-a.Done()
			return a.Err()
		})
		statustest.Want(t, err, status.Unavailable, "attempt 3", "silent")
		statustest.Want(t, Retry{1}.Do(t.Context(), ReplyLimit, func(a *Attempt) error {
			for range 10 {
				time.Sleep(ReplyLimit / 2)
				a.Advance()
			}
			return a.Err()
		}), status.OK)
	})
}

func TestADeadlineEndsTheAttemptsAndKeepsTheirReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := Retry{1000}.Do(ctx, ReplyLimit, func(*Attempt) error {
			return status.Errorf(status.Unavailable, "busy")
		})
		statustest.Want(t, err, status.DeadlineExceeded, "busy")
	})
}
