// Package limits bounds what a model or a request may take. docs/limits.md states the bounds.
package limits

import (
	"fmt"
	"math"

	"github.com/tenon-ml/tenon/status"
)

// Limits are the bounds that a user can adjust. A field that isn't positive stands for its default.
type Limits struct {
	Memory       int64
	Nodes, Depth int
}

const (
	largestDefaultMemory = 16 << 30
	defaultNodes         = 2_000_000
	defaultDepth         = 256
	// deepest keeps the importer's recursion far inside Go's limit on a stack.
	deepest = 10_000
)

// MaxMemory returns the bytes that one run may hold.
func (l Limits) MaxMemory() int {
	if l.Memory <= 0 {
		return int(min(int64(Machine())/2, largestDefaultMemory))
	}
	return int(min(l.Memory, math.MaxInt/2))
}

// MaxNodes returns the size that a graph may have with its calls inlined.
func (l Limits) MaxNodes() int {
	if l.Nodes <= 0 {
		return defaultNodes
	}
	return min(l.Nodes, math.MaxInt/2)
}

// MaxDepth returns how deeply calls and loops may be nested.
func (l Limits) MaxDepth() int {
	if l.Depth <= 0 {
		return defaultDepth
	}
	return min(l.Depth, deepest)
}

// CheckMemory returns an error if what is named can't have so many bytes.
func (l Limits) CheckMemory(what string, bytes int) error {
	if bytes > l.MaxMemory() {
		return l.overMemory(what, bytes)
	}
	return CheckRoom(what, bytes)
}

func (l Limits) overMemory(what string, bytes int) error {
	return status.Errorf(status.ResourceExhausted, "%s would take %s, and the memory limit is %s; %s",
		what, Size(bytes), Size(l.MaxMemory()), advice("Memory", "memory=SIZE"))
}

// CheckNodes returns an error if a graph can't have so many nodes.
func (l Limits) CheckNodes(nodes int) error {
	if nodes <= l.MaxNodes() {
		return nil
	}
	return status.Errorf(status.ResourceExhausted,
		"with its calls inlined, the graph is over the limit of %d nodes; %s", l.MaxNodes(), advice("Nodes", "nodes=N"))
}

// CheckDepth returns an error if calls and loops can't be nested so deeply. The usual cause is a function that calls
// itself, so its code is UNIMPLEMENTED.
func (l Limits) CheckDepth(depth int) error {
	if depth <= l.MaxDepth() {
		return nil
	}
	return status.Errorf(status.Unimplemented, "calls and control flow are nested past the depth limit of %d; "+
		"recursive functions are not supported, and for others %s", l.MaxDepth(), advice("Depth", "depth=N"))
}

func advice(field, flag string) string {
	return fmt.Sprintf("raise Limits.%s, which is %s in --limit and in C's TENON_LIMITS", field, flag)
}

// Size writes a number of bytes for people.
func Size(bytes int) string {
	value, unit := float64(bytes), "bytes"
	for _, larger := range [...]string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"} {
		if value >= 1024 {
			value, unit = value/1024, larger
		}
	}
	return fmt.Sprintf("%.4g %s", value, unit)
}
