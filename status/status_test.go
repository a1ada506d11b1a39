package status_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/tenon-ml/tenon/status"
)

func ExampleCodeOf() {
	err := status.Annotate(status.Errorf(status.NotFound, "no key %q", "x"), "table %d", 2)
	fmt.Println(status.CodeOf(err) == status.NotFound, err)
	// Output: true NOT_FOUND: table 2: no key "x"
}

func TestCodesOfOtherErrors(t *testing.T) {
	for want, err := range map[status.Code]error{
		status.OK:               nil,
		status.Cancelled:        context.Canceled,
		status.DeadlineExceeded: fmt.Errorf("wrapped: %w", context.DeadlineExceeded),
		status.NotFound:         &fs.PathError{Op: "open", Path: "x", Err: fs.ErrNotExist},
		status.PermissionDenied: fs.ErrPermission,
		status.DataLoss:         fmt.Errorf("wrapped: %w", status.Errorf(status.DataLoss, "%w", fs.ErrNotExist)),
		status.Unknown:          errors.New("plain"),
	} {
		annotated := status.Annotate(err, "here")
		if status.CodeOf(err) != want || status.CodeOf(annotated) != want || !errors.Is(annotated, err) {
			t.Errorf("%v has the code %v, and annotated is %v; want %v", err, status.CodeOf(err), annotated, want)
		}
	}
}
