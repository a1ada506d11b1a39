package main

// #include "tenon.h"
import "C"

import (
	"fmt"
	"strings"
	"unsafe"
)

// newRef keeps a value alive until dropRef.
func newRef(value any) C.tenon_ref { return C.tenon_ref(refs.add(value)) }

// deref returns the value of a reference.
func deref[V any](ref C.tenon_ref) V { return (*refs.slot(uintptr(ref))).(V) }

// dropRef ends a reference, and returns the value that it had.
func dropRef(ref C.tenon_ref) any { return refs.remove(uintptr(ref)) }

// newObject returns a C struct, all zero but for its first field, a tenon_ref that refers to value.
func newObject[T any](value any) *T {
	object := &allocate[T](1)[0]
	*(*C.tenon_ref)(unsafe.Pointer(object)) = newRef(value)
	return object
}

// valueOf returns what an object refers to. For NULL it ends the guarded call with INVALID_ARGUMENT.
func valueOf[V, T any](object *T) V {
	return deref[V](*(*C.tenon_ref)(unsafe.Pointer(required(object))))
}

// deleteObject frees what newObject made, and returns its value. For NULL it returns nil.
func deleteObject[T any](object *T) any {
	if object == nil {
		return nil
	}
	value := dropRef(*(*C.tenon_ref)(unsafe.Pointer(object)))
	free(object)
	return value
}

// required returns its argument, and for NULL ends the guarded call with INVALID_ARGUMENT.
func required[T any](argument *T) *T {
	if argument == nil {
		name := strings.NewReplacer("*main._Ctype_", "", "struct_", "").Replace(fmt.Sprintf("%T", argument))
		panic(misuse{invalidf("a %s* is NULL; check the status of the call that was to make it", name)})
	}
	return argument
}

// allocate returns n zero values in C memory, which free gives back. Its address is not NULL even for none.
func allocate[T any](n int) []T {
	var zero T
	return unsafe.Slice((*T)(C.tenon_allocate(C.size_t(n), C.size_t(unsafe.Sizeof(zero)))), n)
}

func free[T any](memory *T) { C.free(unsafe.Pointer(memory)) }

// sliceOf returns a caller's array in place. A negative length, or NULL with a positive one, ends the guarded call with
// INVALID_ARGUMENT.
func sliceOf[T any, N ~int | ~int32 | ~int64 | ~uint32 | ~uint64](first *T, n N) []T {
	switch {
	case n == 0:
		return nil
	case int(n) < 0:
		panic(misuse{invalidf("a list has the length %d", int(n))})
	}
	return unsafe.Slice(required(first), n)
}

// bytesAt is sliceOf for a void pointer.
func bytesAt[T any](data *T, length C.size_t) []byte {
	return sliceOf((*byte)(unsafe.Pointer(data)), length)
}

// goString copies a C string, and gives "" for NULL.
func goString(text *C.char) string { return C.GoString(text) }

// cString returns a copy in C memory, which free gives back.
func cString(text string) *C.char { return C.CString(text) }

// cBool converts to the unsigned char that most of the API has for a truth value.
func cBool(b bool) C.uchar {
	if b {
		return 1
	}
	return 0
}
