package ops

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// panicSite names the innermost frames of the panic in progress, outside the Go runtime.
func panicSite() string {
	const skipped, wanted = 3, 3 // Callers, panicSite and the deferred function come first.
	var counters [16]uintptr
	var sites []string
	frames := runtime.CallersFrames(counters[:runtime.Callers(skipped, counters[:])])
	for more := true; more && len(sites) < wanted; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			sites = append(sites, fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(frame.File)), path.Base(frame.File),
				frame.Line))
		}
	}
	return strings.Join(sites, " < ")
}
