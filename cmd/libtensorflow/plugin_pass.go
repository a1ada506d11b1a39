package main

// #include "tenon.h"
import "C"

import (
	"context"
	"slices"
	"strings"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/custom"
	"github.com/tenon-ml/tenon/internal/passes"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

func registerPluginPass(initGraph unsafe.Pointer) error {
	place, deviceType := &allocate[C.TP_Optimizer](1)[0], ""
	defer free(place)
	err := callWithStatus(func(s *C.TF_Status) { deviceType = goString(C.tenon_init_pass(initGraph, place, s)) })
	switch pass := *place; {
	case err != nil:
		return err
	case deviceType == "" || pass.optimize_func == nil:
		return status.Errorf(status.FailedPrecondition, "TF_InitGraph must set device_type and optimize_func")
	case deviceType == custom.CPU:
		passes.Register(func(_ context.Context, item passes.Item) (passes.Item, error) { return runPluginPass(pass, item) })
	}
	return nil
}

func runPluginPass(pass C.TP_Optimizer, item passes.Item) (passes.Item, error) {
	in, err := bufferOfMessage(item.Graph)
	if err != nil {
		return item, err
	}
	out, object := C.TF_NewBuffer(), newObject[C.TF_GrapplerItem](item)
	defer C.TF_DeleteBuffer(in)
	defer C.TF_DeleteBuffer(out)
	defer deleteObject(object)
	if err := callWithStatus(func(s *C.TF_Status) { C.tenon_run_pass(pass, in, object, out, s) }); err != nil {
		return item, err
	}
	item.Graph = new(pb.GraphDef)
	return item, status.Annotate(parse(bufferBytes(out), item.Graph), "the result of a plugin's pass")
}

func nodesToPreserve(object *C.TF_GrapplerItem) []string {
	item := valueOf[passes.Item](object)
	names := slices.Concat(item.Feeds, item.Fetches, item.Targets)
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ":")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func fetchNodes(object *C.TF_GrapplerItem) []string {
	item := valueOf[passes.Item](object)
	names := slices.Concat(item.Fetches, item.Targets)
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ":0")
	}
	return names
}

func measureTexts(texts []string, count *C.int, size *C.size_t) error {
	*required(count), *required(size) = C.int(len(texts)), C.size_t(len(strings.Join(texts, "")))
	return nil
}

//export TF_GetNodesToPreserveListSize
func TF_GetNodesToPreserveListSize(item *C.const_TF_GrapplerItem, count *C.int, size *C.size_t, s *C.TF_Status) {
	run(s, func() error { return measureTexts(nodesToPreserve(item), count, size) })
}

//export TF_GetNodesToPreserveList
func TF_GetNodesToPreserveList(item *C.const_TF_GrapplerItem, starts **C.char, lengths *C.size_t, room C.int,
	storage unsafe.Pointer, size C.size_t, s *C.TF_Status,
) {
	run(s, func() error { return packTexts(nodesToPreserve(item), starts, lengths, room, storage, size) })
}

//export TF_GetFetchNodesListSize
func TF_GetFetchNodesListSize(item *C.const_TF_GrapplerItem, count *C.int, size *C.size_t, s *C.TF_Status) {
	run(s, func() error { return measureTexts(fetchNodes(item), count, size) })
}

//export TF_GetFetchNodesList
func TF_GetFetchNodesList(item *C.const_TF_GrapplerItem, starts **C.char, lengths *C.size_t, room C.int,
	storage unsafe.Pointer, size C.size_t, s *C.TF_Status,
) {
	run(s, func() error { return packTexts(fetchNodes(item), starts, lengths, room, storage, size) })
}

//export TF_NewFunctionLibraryDefinition
func TF_NewFunctionLibraryDefinition(graph *C.const_TF_Buffer, s *C.TF_Status) *C.TF_FunctionLibraryDefinition {
	return produce(s, func() (*C.TF_FunctionLibraryDefinition, error) {
		var def pb.GraphDef
		if err := parse(bufferBytes(graph), &def); err != nil {
			return nil, err
		}
		signatures := map[string]*pb.OpDef{}
		for _, f := range def.GetLibrary().GetFunction() {
			signatures[f.GetSignature().GetName()] = f.GetSignature()
		}
		return newObject[C.TF_FunctionLibraryDefinition](signatures), nil
	})
}

//export TF_LookUpOpDef
func TF_LookUpOpDef(library *C.TF_FunctionLibraryDefinition, name *C.const_char, result *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() (err error) {
		def := valueOf[map[string]*pb.OpDef](library)[goString(name)]
		if def == nil {
			if def, err = registeredOp(goString(name)); err != nil {
				return err
			}
		}
		return fillBufferWith(result, def)
	})
}

//export TF_DeleteFunctionLibraryDefinition
func TF_DeleteFunctionLibraryDefinition(library *C.TF_FunctionLibraryDefinition) {
	defer guard(nil)
	deleteObject(library)
}
