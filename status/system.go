package status

import (
	"errors"
	"io/fs"
	"runtime"
	"syscall"
)

func systemCode(err error) Code {
	errno, _ := errors.AsType[syscall.Errno](err)
	if code := windowsCode(errno); code != Unknown && runtime.GOOS == "windows" {
		return code
	}
	switch errno {
	case syscall.EROFS:
		return PermissionDenied
	case syscall.EISDIR, syscall.ENOTDIR, syscall.ENOTEMPTY, syscall.EBADF:
		return FailedPrecondition
	case syscall.EINVAL, syscall.ENAMETOOLONG:
		return InvalidArgument
	case syscall.EDEADLK:
		return Aborted
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENOMEM:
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

// windowsCode takes the numbers that Windows gives. Most of package syscall's POSIX names are made up there, and its
// ENOTDIR means that a folder of the path is missing.
func windowsCode(errno syscall.Errno) Code {
	const (
		pathNotFound, tooManyOpenFiles, notEnoughMemory, outOfMemory, notSameDevice = 3, 4, 8, 14, 17
		writeProtect, sharingViolation, lockViolation, handleDiskFull               = 19, 32, 33, 39
		invalidParameter, diskFull, invalidName, folderNotEmpty, badPathName        = 87, 112, 123, 145, 161
		nameTooLong, fileTooLarge, notAFolder, quotaExceeded                        = 206, 223, 267, 1295
		timedOut, connectionRefused                                                 = 10060, 10061
	)
	switch errno {
	case pathNotFound:
		return NotFound
	case writeProtect:
		return PermissionDenied
	case folderNotEmpty, notAFolder:
		return FailedPrecondition
	case invalidParameter, invalidName, badPathName, nameTooLong:
		return InvalidArgument
	case tooManyOpenFiles, notEnoughMemory, outOfMemory, handleDiskFull, diskFull, quotaExceeded:
		return ResourceExhausted
	case fileTooLarge:
		return OutOfRange
	case notSameDevice:
		return Unimplemented
	case sharingViolation, lockViolation, connectionRefused:
		return Unavailable
	case timedOut:
		return DeadlineExceeded
	}
	return Unknown
}
