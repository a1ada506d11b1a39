package main

// #include "tenon.h"
import "C"

import (
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/status"
)

// hostLimits returns the limits for a new context, session or server. It reads C's environment, since Go's is a copy
// from when the library was loaded.
func hostLimits() (l limits.Limits) {
	const variable = "TENON_LIMITS"
	name := cString(variable)
	defer free(name)
	if text := C.GoString(C.getenv(name)); text != "" {
		insist(status.Annotate(l.Set(text), "%s is %q", variable, text))
	}
	return l
}
