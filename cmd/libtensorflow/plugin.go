package main

// #include "tenon.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// plugin is a shared library, which is never unloaded.
type plugin struct {
	handle unsafe.Pointer
	// Both guarded by the lock of plugins.
	ops     []*pb.OpDef
	started bool
}

var plugins struct {
	sync.Mutex
	byHandle map[unsafe.Pointer]*plugin
}

// collectOps returns the ops that are defined on this thread during a call, which tells tenon_loading the reference.
func collectOps(call func(loading C.tenon_ref)) []*pb.OpDef {
	added := new(pb.OpList)
	ref := newRef(added)
	defer dropRef(ref)
	call(ref)
	return added.GetOp()
}

func openPlugin(path *C.const_char) (*plugin, error) {
	var handle unsafe.Pointer
	var err error
	added := collectOps(func(loading C.tenon_ref) {
		err = callWithStatus(func(s *C.TF_Status) { handle = C.tenon_load_library(path, loading, s) })
	})
	if err != nil {
		return nil, err
	}
	plugins.Lock()
	defer plugins.Unlock()
	if plugins.byHandle == nil {
		plugins.byHandle = map[unsafe.Pointer]*plugin{}
	}
	if plugins.byHandle[handle] == nil {
		plugins.byHandle[handle] = &plugin{handle: handle}
	}
	p := plugins.byHandle[handle]
	p.ops = append(p.ops, added...)
	return p, nil
}

// symbol returns nil for one that the library lacks.
func (p *plugin) symbol(name string) unsafe.Pointer {
	text := cString(name)
	defer free(text)
	return C.TF_GetSymbolFromLibrary(p.handle, text, nil)
}

func (p *plugin) newHandle() (*C.TF_Library, error) {
	plugins.Lock()
	defer plugins.Unlock()
	list, err := bufferOfMessage(&pb.OpList{Op: p.ops})
	if err != nil {
		return nil, err
	}
	library := &allocate[C.TF_Library](1)[0]
	library.ops = list
	return library, nil
}

//export TF_LoadLibrary
func TF_LoadLibrary(path *C.const_char, s *C.TF_Status) *C.TF_Library {
	return produce(s, func() (*C.TF_Library, error) {
		p, err := openPlugin(path)
		if err != nil {
			return nil, err
		}
		return p.newHandle()
	})
}

// setStarted returns the earlier setting.
func (p *plugin) setStarted(started bool) (was bool) {
	plugins.Lock()
	defer plugins.Unlock()
	was, p.started = p.started, started
	return was
}

// start calls the library's entry points, unless that has been done.
func (p *plugin) start() error {
	if p.symbol("SE_InitPlugin") != nil || p.symbol("TFNPD_InitPlugin") != nil {
		return status.Errorf(status.Unimplemented, "it adds a device, and only kernels and graph passes can be loaded")
	}
	if p.setStarted(true) {
		return nil
	}
	if function := p.symbol("TF_InitGraph"); function != nil {
		if err := registerPluginPass(function); err != nil {
			p.setStarted(false)
			return err
		}
	}
	if function := p.symbol("TF_InitKernel"); function != nil {
		added := collectOps(func(loading C.tenon_ref) { C.tenon_init_kernels(function, loading) })
		plugins.Lock()
		defer plugins.Unlock()
		p.ops = append(p.ops, added...)
	}
	return nil
}

//export TF_LoadPluggableDeviceLibrary
func TF_LoadPluggableDeviceLibrary(path *C.const_char, s *C.TF_Status) *C.TF_Library {
	return produce(s, func() (*C.TF_Library, error) {
		p, err := openPlugin(path)
		if err != nil {
			return nil, err
		}
		if err := p.start(); err != nil {
			return nil, status.Annotate(err, "the plugin %s", goString(path))
		}
		return p.newHandle()
	})
}

//export TF_RegisterFilesystemPlugin
func TF_RegisterFilesystemPlugin(path *C.const_char, s *C.TF_Status) {
	run(s, func() error {
		p, err := openPlugin(path)
		if err != nil {
			return err
		}
		function := p.symbol("TF_InitPlugin")
		if function == nil {
			return status.Errorf(status.NotFound, "the plugin %s doesn't export TF_InitPlugin", goString(path))
		}
		return status.Annotate(registerPluginFiles(function), "the plugin %s", goString(path))
	})
}
