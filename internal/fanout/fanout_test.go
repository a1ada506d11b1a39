package fanout

import (
	"context"
	"testing"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestTheFirstFailureStopsTheOthers(t *testing.T) {
	for failing := range 3 {
		var told error
		err := Each(t.Context(), []int{0, 1, 2}, func(err error) { told = err }, func(ctx context.Context, i int) error {
			if i == failing {
				return status.Errorf(status.NotFound, "item %d", i)
			}
			<-ctx.Done()
			return ctx.Err()
		})
		statustest.Want(t, err, status.NotFound)
		statustest.Want(t, told, status.NotFound)
	}
}
