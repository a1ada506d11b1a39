package main

// #include "tenon.h"
import "C"

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"time"
	"unsafe"

	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

func registerPluginFiles(initPlugin unsafe.Pointer) (err error) {
	info := &allocate[C.TF_FilesystemPluginInfo](1)[0]
	defer free(info)
	C.tenon_init_file_systems(initPlugin, info)
	if info.plugin_memory_allocate == nil || info.plugin_memory_free == nil || info.ops == nil && info.num_schemes > 0 {
		return status.Errorf(status.FailedPrecondition, "TF_InitPlugin must give its schemes and both memory functions")
	}
	defer C.tenon_fs_free_info(info)
	for i, given := range sliceOf(info.ops, info.num_schemes) {
		var files pluginFiles
		fault := callWithStatus(func(s *C.TF_Status) { files.c = C.tenon_fs_start(info, C.size_t(i), s) })
		if fault == nil {
			if fault = vfs.Register(goString(given.scheme), files); fault != nil {
				C.tenon_fs_stop(files.c)
			}
		}
		err = cmp.Or(err, fault)
	}
	return err
}

// pluginFiles is a plugin's file system as a vfs.FileSystem. Its calls can't be cancelled once they have begun.
type pluginFiles struct{ c *C.tenon_file_system }

// withURL lends a name and a status to a call of a plugin.
func withURL(name string, call func(url *C.char, s *C.TF_Status)) error {
	if strings.Contains(name, "\x00") {
		return invalidf("the name has a zero byte")
	}
	url := cString(name)
	defer free(url)
	return callWithStatus(func(s *C.TF_Status) { call(url, s) })
}

func (f pluginFiles) Stat(_ context.Context, name string) (info vfs.Info, err error) {
	var found C.TF_FileStatistics
	err = withURL(name, func(url *C.char, s *C.TF_Status) { found = C.tenon_fs_stat(f.c, url, s) })
	if info.Folder = bool(found.is_directory); !info.Folder {
		info.Size = max(int64(found.length), 0)
	}
	if found.mtime_nsec != 0 {
		info.Modified = time.Unix(0, int64(found.mtime_nsec))
	}
	return info, err
}

func (f pluginFiles) List(ctx context.Context, folder string) (infos []vfs.Info, err error) {
	var names *C.TF_StringStream
	if err := withURL(folder, func(url *C.char, s *C.TF_Status) { names = C.tenon_fs_list(f.c, url, s) }); err != nil {
		return nil, err
	}
	defer C.TF_StringStreamDone(names)
	for _, text := range sliceOf(names.texts, names.count) {
		name, isFolder := strings.CutSuffix(goString(text), "/")
		info := vfs.Info{Folder: isFolder}
		if !isFolder {
			info, _ = f.Stat(ctx, vfs.Join(folder, name)) // It is listed even if no more is known of it.
		}
		info.Name = name
		infos = append(infos, info)
	}
	return infos, nil
}

func (f pluginFiles) apply(change C.tenon_fs_change, name string) error {
	return withURL(name, func(url *C.char, s *C.TF_Status) { C.tenon_fs_apply(f.c, change, url, s) })
}

func (f pluginFiles) Remove(_ context.Context, name string) error {
	return f.apply(C.TENON_REMOVE_FILE, name)
}

func (f pluginFiles) MakeFolder(_ context.Context, name string) error {
	return f.apply(C.TENON_MAKE_FOLDER, name)
}

func (f pluginFiles) RemoveFolder(_ context.Context, name string) error {
	return f.apply(C.TENON_REMOVE_FOLDER, name)
}

func (f pluginFiles) transfer(move C.bool, from, to string) (err error) {
	unfit := withURL(from, func(source *C.char, _ *C.TF_Status) {
		err = withURL(to, func(target *C.char, s *C.TF_Status) { C.tenon_fs_transfer(f.c, move, source, target, s) })
	})
	if status.CodeOf(err) == status.Unimplemented {
		return errors.ErrUnsupported
	}
	return cmp.Or(unfit, err)
}

func (f pluginFiles) Rename(_ context.Context, from, to string) error {
	return f.transfer(true, from, to)
}
func (f pluginFiles) Copy(_ context.Context, from, to string) error {
	return f.transfer(false, from, to)
}

func (f pluginFiles) Open(ctx context.Context, name string) (vfs.Reader, error) {
	info, err := f.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	if info.Folder {
		return nil, status.Errorf(status.FailedPrecondition, "it is a folder")
	}
	r := pluginReader{files: f, info: info}
	if err := withURL(name, func(url *C.char, s *C.TF_Status) { r.file = C.tenon_fs_open(f.c, url, s) }); err != nil {
		return nil, err
	}
	return r, nil
}

type pluginReader struct {
	files pluginFiles
	file  *C.TF_RandomAccessFile
	info  vfs.Info
}

func (r pluginReader) Info() vfs.Info { return r.info }

func (r pluginReader) ReadRange(_ context.Context, p []byte, offset int64) error {
	var got C.int64_t
	err := callWithStatus(func(s *C.TF_Status) {
		got = C.tenon_fs_read(r.files.c, r.file, C.uint64_t(offset), C.size_t(len(p)), unsafe.Pointer(&p[0]), s)
	})
	switch {
	case err != nil && status.CodeOf(err) != status.OutOfRange:
		return err
	case int(got) != len(p):
		return io.EOF
	}
	return nil
}

func (r pluginReader) Close() error {
	C.tenon_fs_close_reader(r.files.c, r.file)
	return nil
}

// Create keeps a file out of sight until it is whole: under another name, or in memory if the plugin can't rename.
func (f pluginFiles) Create(ctx context.Context, name string) (vfs.Writer, error) {
	if info, err := f.Stat(ctx, name); err == nil && info.Folder {
		return nil, status.Errorf(status.FailedPrecondition, "it is a folder")
	}
	if f.c.ops.new_writable_file != nil && (f.c.ops.rename_file == nil || f.c.ops.delete_file == nil) {
		return &heldFile{files: f, name: name}, nil
	}
	w, err := f.begin(name + ".tenon-" + rand.Text())
	if err != nil {
		return nil, err
	}
	return renamedFile{w, name}, nil
}

// pluginWriter writes a file in place.
type pluginWriter struct {
	files pluginFiles
	file  *C.TF_WritableFile
	name  string
}

func (f pluginFiles) begin(name string) (pluginWriter, error) {
	w := pluginWriter{files: f, name: name}
	err := withURL(name, func(url *C.char, s *C.TF_Status) { w.file = C.tenon_fs_create(f.c, url, s) })
	return w, err
}

func (w pluginWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	err := callWithStatus(func(s *C.TF_Status) {
		C.tenon_fs_append(w.files.c, w.file, unsafe.Pointer(&p[0]), C.size_t(len(p)), s)
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w pluginWriter) end() error {
	return callWithStatus(func(s *C.TF_Status) { C.tenon_fs_close_writer(w.files.c, w.file, s) })
}

type renamedFile struct {
	pluginWriter
	target string
}

func (w renamedFile) Close() error {
	err := w.end()
	if err == nil {
		err = w.files.transfer(true, w.name, w.target)
	}
	if err != nil {
		_ = w.files.apply(C.TENON_REMOVE_FILE, w.name) // The first error is the one to report.
	}
	return err
}

func (w renamedFile) Abort() {
	_, _ = w.end(), w.files.apply(C.TENON_REMOVE_FILE, w.name) // Whatever led here is the fault to report.
}

type heldFile struct {
	bytes.Buffer
	files pluginFiles
	name  string
}

func (h *heldFile) Close() error {
	w, err := h.files.begin(h.name)
	if err != nil {
		return err
	}
	_, err = w.Write(h.Bytes())
	return cmp.Or(err, w.end())
}

func (h *heldFile) Abort() { h.Buffer = bytes.Buffer{} }
