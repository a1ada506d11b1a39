package engine

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"

	"github.com/tenon-ml/tenon/status"
)

// site is the stack of the call that asked for an op.
type site []uintptr

func here() site {
	var counters [32]uintptr
	return append(site(nil), counters[:runtime.Callers(2, counters[:])]...)
}

// caller returns the file and line of the innermost frame that is not the library's own.
func (s site) caller() (file string, line int) {
	const module = "github.com/tenon-ml/tenon"
	frames := runtime.CallersFrames(s)
	for more := len(s) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		rest, ours := strings.CutPrefix(frame.Function, module)
		if !ours || strings.HasPrefix(rest, "/examples/") || strings.HasSuffix(frame.File, "_test.go") {
			return path.Base(frame.File), frame.Line
		}
	}
	return "", 0
}

// located marks an error that already says where it arose.
type located struct{ error }

func (l located) Unwrap() error { return l.error }

func (s site) blame(what string, err error) error {
	if _, done := errors.AsType[located](err); done || err == nil {
		return err
	}
	if file, line := s.caller(); file != "" {
		what = fmt.Sprintf("%s at %s:%d", what, file, line)
	}
	return status.Errorf(status.CodeOf(err), "%s: %w", what, located{plain{err}})
}

// plain prints an error without its code.
type plain struct{ error }

func (p plain) Error() string { return status.Message(p.error) }
func (p plain) Unwrap() error { return p.error }

// Blame puts what failed, and the user's call that is in progress, in front of an error that lacks them.
func Blame(what string, err error) error {
	if err == nil {
		return nil
	}
	return here().blame(what, err)
}
