package status

import (
	"errors"
	"io/fs"
	"syscall"
)

func systemCode(err error) Code {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.EROFS:
		return PermissionDenied
	case syscall.EISDIR, syscall.ENOTDIR, syscall.ENOTEMPTY, syscall.EBADF:
		return FailedPrecondition
	case syscall.EINVAL, syscall.ENAMETOOLONG:
		return InvalidArgument
	case syscall.EDEADLK:
		return Aborted
	case syscall.ENOSPC, syscall.EMFILE, syscall.ENOMEM:
		return ResourceExhausted
	case syscall.EFBIG, syscall.ERANGE:
		return OutOfRange
	case syscall.ENOSYS, syscall.EXDEV:
		return Unimplemented
	case syscall.EAGAIN, syscall.EINTR, syscall.ECONNREFUSED:
		return Unavailable
	case syscall.ETIMEDOUT:
		return DeadlineExceeded
	case syscall.ECANCELED:
		return Cancelled
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return NotFound
	case errors.Is(err, fs.ErrExist):
		return AlreadyExists
	case errors.Is(err, fs.ErrPermission):
		return PermissionDenied
	case errors.Is(err, fs.ErrInvalid):
		return InvalidArgument
	}
	return Unknown
}
