// Package statustest checks errors in tests.
package statustest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/status"
)

// Want fails the test unless err has the code, and its text holds each of the parts.
func Want(t testing.TB, err error, code status.Code, parts ...string) {
	t.Helper()
	if status.CodeOf(err) != code {
		t.Errorf("got %v, want %v with %q", err, code, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("%v doesn't say %q", err, part)
		}
	}
}
