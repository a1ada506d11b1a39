package engine

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/status"
)

// site is the stack of the call that asked for an op.
type site []uintptr

func here() site {
	var counters [128]uintptr
	return append(site(nil), counters[:runtime.Callers(2, counters[:])]...)
}

// caller returns the file and line of the innermost frame that is not the library's own.
func (s site) caller() (file string, line int) {
	frames := runtime.CallersFrames(s)
	for more := len(s) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, module+"/internal/tfe.") { // The user's code is not Go.
			break
		}
		if !isLibrary(frame) {
			return path.Base(frame.File), frame.Line
		}
	}
	return "", 0
}

const module = "github.com/tenon-ml/tenon"

// isLibrary counts in the standard packages that the library's own loops and callbacks go through.
func isLibrary(frame runtime.Frame) bool {
	if strings.HasPrefix(frame.Function, module+"/examples/") || strings.HasSuffix(frame.File, "_test.go") {
		return false
	}
	return slices.ContainsFunc([]string{module + ".", module + "/", "slices.", "maps.", "sync.", "runtime."},
		func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) })
}

// tracesInProgress counts the traces that the calling goroutine has begun and not finished. Only its stack can tell.
func tracesInProgress() (count int) {
	counters := make([]uintptr, 256)
	n := runtime.Callers(2, counters)
	for ; n == len(counters); n = runtime.Callers(2, counters) {
		counters = make([]uintptr, 2*n)
	}
	frames := runtime.CallersFrames(counters[:n])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == module+"/internal/engine.(*Scope).concretize" {
			count++
		}
	}
	return count
}

// located marks an error that already says where it arose.
type located struct{ error }

func (l located) Unwrap() error { return l.error }

func (s site) blame(what string, err error) error {
	if _, done := errors.AsType[located](err); done || err == nil {
		return err
	}
	switch file, line := s.caller(); {
	case file != "" && what != "":
		what = fmt.Sprintf("%s at %s:%d: ", what, file, line)
	case file != "":
		what = fmt.Sprintf("%s:%d: ", file, line)
	case what != "":
		what += ": "
	}
	return status.Errorf(status.CodeOf(err), "%s%w", what, located{plain{err}})
}

// plain prints an error without its code.
type plain struct{ error }

func (p plain) Error() string { return status.Message(p.error) }
func (p plain) Unwrap() error { return p.error }

// Blame puts what failed, unless that is empty, and the user's call that is in progress, in front of an error that
// lacks them.
func Blame(what string, err error) error {
	if err == nil {
		return nil
	}
	return here().blame(what, err)
}
