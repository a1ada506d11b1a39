// Libtensorflow is TensorFlow's C API over Tenon. `make libtensorflow` builds it, and docs/c-api.md says how to use it.
// It converts arguments and results, and leaves all else to the Go packages.
//
// # Files
//
// The public headers are under include, by TensorFlow's paths, and are valid as C and as C++. Every C file and every
// Go preamble includes tenon.h and nothing else of ours, so that cgo sees each struct in one way. An area keeps its
// structs and helpers in a private header, which tenon.h lists. Only names that begin with TF_ or TFE_ are exported;
// the rest begin with tenon_. A Go file that doesn't import "C" needs the build tag cgo.
//
// What only stores or reads fields is written in C. Anything else is a Go function with an export comment, which the
// C compiler checks against the public header. Since cgo has no const, such a function names a typedef, as in
// *C.const_char, which to Go is *C.char.
//
// # Objects
//
// C never holds a Go pointer, except to pinned tensor elements. A C object is a struct from malloc whose first field is
// a tenon_ref: an index in a table of Go values. See newObject, valueOf and deleteObject. Names and lists that a caller
// may keep are C memory that their owner frees.
//
// # Statuses and panics
//
// The body of an exported Go function is one call of run or produce, which set the status, or it begins with
// `defer guard(nil)` if there is no status. These turn a panic into INTERNAL, or a NULL object into INVALID_ARGUMENT. A
// goroutine that is started here defers guard too. A test checks the exports.
//
// # Tensors
//
// A TF_Tensor is C memory: a dtype and a shape over a counted buffer, whose deallocator runs when the count falls to
// zero, and never from a finalizer. borrowTensor and retainTensor let Go read one in place, and newTensor hands a Go
// tensor out, by pinning it unless it is small. Strings are copied both ways. The elements of resources and variants
// stay in Go.
//
// # Callbacks
//
// Go can't call a function pointer, so each kind has a one-line C function that does. No lock is held across one, since
// it may call the library. C code keeps little on the stack, which may be as small as 256 KiB.
//
// # Tests
//
// `make test-libtensorflow` builds ctest/*.c against dist, and runs each test in a process of its own. ONLY=text picks
// the tests whose names contain the text.
package main

func main() {}
