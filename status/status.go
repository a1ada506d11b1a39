// Package status gives errors TensorFlow's canonical codes.
//
// Every error that Tenon returns carries a code, which [CodeOf] reads:
//
//	if status.CodeOf(err) == status.InvalidArgument { ... }
package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// Code is a canonical status code. The numbers are TensorFlow's and gRPC's.
type Code int

// The canonical codes.
const (
	OK Code = iota
	Cancelled
	Unknown
	InvalidArgument
	DeadlineExceeded
	NotFound
	AlreadyExists
	PermissionDenied
	ResourceExhausted
	FailedPrecondition
	Aborted
	OutOfRange
	Unimplemented
	Internal
	Unavailable
	DataLoss
	Unauthenticated
)

var codeNames = [...]string{
	"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
	"PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE",
	"UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
}

// String returns the canonical name, such as "INVALID_ARGUMENT".
func (c Code) String() string {
	if c < 0 || int(c) >= len(codeNames) {
		return "CODE_" + strconv.Itoa(int(c))
	}
	return codeNames[c]
}

type coded struct {
	code    Code
	message string
	cause   error
}

func (e *coded) Error() string { return e.code.String() + ": " + e.message }
func (e *coded) Unwrap() error { return e.cause }

// Errorf returns an error that prints as "CODE: message". It formats as [fmt.Errorf] does, %w included.
// With [OK] it returns nil.
func Errorf(code Code, format string, args ...any) error {
	if code == OK {
		return nil
	}
	cause := fmt.Errorf(format, args...)
	return &coded{code, cause.Error(), cause}
}

// Annotate puts a description of where err happened in front of its message, and keeps its code.
// It returns nil for a nil err.
func Annotate(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return &coded{CodeOf(err), fmt.Sprintf(format, args...) + ": " + Message(err), err}
}

// Message returns the text of err without its code, and "" for nil.
func Message(err error) string {
	if err == nil {
		return ""
	}
	if e, ok := err.(*coded); ok { //nolint:errorlint // Only the outermost error prints a leading code.
		return e.message
	}
	return err.Error()
}

// CodeOf returns the code of err, and [OK] for nil. Errors of contexts, files and system calls get the
// code that TensorFlow gives them. Any other error is [Unknown].
func CodeOf(err error) Code {
	if err == nil {
		return OK
	}
	if e, ok := errors.AsType[*coded](err); ok {
		return e.code
	}
	switch {
	case errors.Is(err, context.Canceled):
		return Cancelled
	case errors.Is(err, context.DeadlineExceeded):
		return DeadlineExceeded
	case err == io.EOF: //nolint:errorlint // One that is wrapped may be a cut connection.
		return OutOfRange
	}
	return systemCode(err)
}
