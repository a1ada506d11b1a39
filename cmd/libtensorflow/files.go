package main

// #include "tenon.h"
import "C"

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/vfs"
)

//export TF_CreateDir
func TF_CreateDir(name *C.const_char, s *C.TF_Status) {
	run(s, func() error { return vfs.MakeFolder(context.Background(), goString(name)) })
}

//export TF_DeleteDir
func TF_DeleteDir(name *C.const_char, s *C.TF_Status) {
	run(s, func() error { return vfs.RemoveFolder(context.Background(), goString(name)) })
}

//export TF_DeleteFile
func TF_DeleteFile(name *C.const_char, s *C.TF_Status) {
	run(s, func() error { return vfs.Remove(context.Background(), goString(name)) })
}

//export TF_DeleteRecursively
func TF_DeleteRecursively(name *C.const_char, files, folders *C.int64_t, s *C.TF_Status) {
	run(s, func() error {
		files, folders = required(files), required(folders)
		left, err := vfs.RemoveTree(context.Background(), goString(name))
		*files, *folders = C.int64_t(left.Files), C.int64_t(left.Folders)
		return err
	})
}

//export TF_FileStat
func TF_FileStat(name *C.const_char, statistics *C.TF_FileStatistics, s *C.TF_Status) {
	run(s, func() error {
		info, err := vfs.Stat(context.Background(), goString(name))
		if err != nil {
			return err
		}
		*required(statistics) = C.TF_FileStatistics{length: C.int64_t(info.Size), is_directory: C.bool(info.Folder)}
		if !info.Modified.IsZero() {
			statistics.mtime_nsec = C.int64_t(info.Modified.UnixNano())
		}
		return nil
	})
}

// writableFile is a file that is being written, in place if it is local, since programs keep logs in such files.
type writableFile struct {
	*bufio.Writer
	file io.WriteCloser
}

//export TF_NewWritableFile
func TF_NewWritableFile(name *C.const_char, result **C.TF_WritableFileHandle, s *C.TF_Status) {
	run(s, func() (err error) {
		storeInC(required(result), nil)
		var file io.WriteCloser
		if path, ok := location.Local(goString(name)); ok {
			file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
		} else {
			file, err = vfs.Create(context.Background(), goString(name))
		}
		if err == nil {
			*result = newObject[C.TF_WritableFileHandle](writableFile{bufio.NewWriter(file), file})
		}
		return err
	})
}

//export TF_AppendWritableFile
func TF_AppendWritableFile(file *C.TF_WritableFileHandle, data *C.const_char, length C.size_t, s *C.TF_Status) {
	run(s, func() error {
		_, err := valueOf[writableFile](file).Write(bytesAt(data, length))
		return err
	})
}

//export TF_FlushWritableFile
func TF_FlushWritableFile(file *C.TF_WritableFileHandle, s *C.TF_Status) {
	run(s, func() error { return valueOf[writableFile](file).Flush() })
}

//export TF_SyncWritableFile
func TF_SyncWritableFile(file *C.TF_WritableFileHandle, s *C.TF_Status) {
	run(s, func() error {
		w := valueOf[writableFile](file)
		err := w.Flush()
		if local, ok := w.file.(*os.File); ok && err == nil {
			return local.Sync()
		}
		return err
	})
}

//export TF_CloseWritableFile
func TF_CloseWritableFile(file *C.TF_WritableFileHandle, s *C.TF_Status) {
	run(s, func() error {
		w := deleteObject(required(file)).(writableFile)
		return cmp.Or(w.Flush(), w.file.Close())
	})
}

func newStringStream(texts ...string) *C.TF_StringStream {
	stream, copies := &allocate[C.TF_StringStream](1)[0], allocate[*C.char](len(texts))
	for i, text := range texts {
		copies[i] = cString(text)
	}
	stream.texts, stream.count = unsafe.SliceData(copies), C.size_t(len(texts))
	return stream
}

//export TF_GetChildren
func TF_GetChildren(name *C.const_char, s *C.TF_Status) *C.TF_StringStream {
	return produce(s, func() (*C.TF_StringStream, error) {
		entries, err := vfs.List(context.Background(), goString(name))
		if err != nil {
			return nil, err
		}
		scheme, _, _ := location.Split(goString(name))
		names := make([]string, len(entries))
		for i, entry := range entries {
			if names[i] = entry.Name; entry.Folder && scheme == "gs" {
				names[i] += "/"
			}
		}
		return newStringStream(names...), nil
	})
}

//export TF_GetLocalTempDirectories
func TF_GetLocalTempDirectories() *C.TF_StringStream {
	defer guard(nil)
	return newStringStream(filepath.Clean(os.TempDir()) + string(filepath.Separator))
}

//export TF_GetTempFileName
func TF_GetTempFileName(extension *C.const_char) *C.char {
	defer guard(nil)
	name := filepath.Join(os.TempDir(), "tenon-"+rand.Text())
	if goString(extension) != "" {
		name += "." + goString(extension)
	}
	return cString(name)
}

// printText shows what a print op prints.
func printText(text string) {
	line := cString(text)
	defer free(line)
	if !C.tenon_tell_listeners(line) {
		_, _ = os.Stderr.WriteString(text) // There is nowhere to report a failure.
	}
}
