package main

// #include "tenon.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/tenon-ml/tenon/status"
)

// misuse is a panic that ends a call with an error of the caller's making.
type misuse struct{ err error }

func invalidf(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

// guard, when deferred, keeps a panic from crossing into C. It reports one in s, or for nil on the standard error.
func guard(s *C.TF_Status) {
	if cause := recover(); cause != nil {
		reportPanic(s, cause)
	}
}

func reportPanic(s *C.TF_Status, cause any) {
	known, ok := cause.(misuse)
	if !ok {
		known.err = status.Errorf(status.Internal, "a fault in Tenon, or in an argument: %v\n%s", cause, debug.Stack())
	}
	if s == nil {
		fmt.Fprintln(os.Stderr, "libtensorflow:", known.err)
	}
	setStatus(s, known.err)
}

// run guards work, and puts its outcome in s.
func run(s *C.TF_Status, work func() error) {
	defer guard(s)
	setStatus(s, work())
}

// produce is run for work with a result. After a panic that is the zero value.
func produce[T any](s *C.TF_Status, work func() (T, error)) T {
	defer guard(s)
	result, err := work()
	setStatus(s, err)
	return result
}

// withPayloads carries the payloads of a callback's status through Go.
type withPayloads struct{ pairs [][2]string }

func (withPayloads) Error() string { return "" }

// setStatus makes s say err, which may be nil. So may s.
func setStatus(s *C.TF_Status, err error) {
	if s == nil || err == nil && s.code == C.TF_OK {
		return
	}
	C.tenon_set_status(s, C.TF_Code(status.CodeOf(err)), cString(status.Message(err)))
	if payloads, ok := errors.AsType[withPayloads](err); ok {
		for _, pair := range payloads.pairs {
			key, value := cString(pair[0]), cString(pair[1])
			C.TF_SetPayload(s, key, value)
			free(key)
			free(value)
		}
	}
}

// errorOf returns what s says, which is nil for OK.
func errorOf(s *C.TF_Status) error {
	if s.code == C.TF_OK {
		return nil
	}
	var payloads withPayloads
	for p := s.payloads; p != nil; p = p.next {
		payloads.pairs = append(payloads.pairs, [2]string{goString(p.key), goString(p.value)})
	}
	return status.Errorf(status.Code(s.code), "%s%w", goString(s.message), payloads)
}

// callWithStatus lends a status to a C callback, and returns what that left in it.
func callWithStatus(callback func(s *C.TF_Status)) error {
	s := C.TF_NewStatus()
	defer C.TF_DeleteStatus(s)
	callback(s)
	return errorOf(s)
}

//export TF_SetStatusFromIOError
func TF_SetStatusFromIOError(s *C.TF_Status, errno C.int, context *C.const_char) {
	run(s, func() error {
		if errno == 0 {
			return nil
		}
		return status.Annotate(syscall.Errno(errno), "%s", goString(context))
	})
}
