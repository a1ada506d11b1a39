// Package passes holds the rewrites of graphs that users have registered, and applies them to what is being planned.
package passes

import (
	"context"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Item is a graph or a function's body, with the functions that it needs in its library. It must not be modified.
type Item struct {
	Graph          *pb.GraphDef
	Feeds, Fetches []string // Tensors, as "node:index". A function's arguments are placeholders.
	Targets        []string // Nodes that must run.
}

// Pass returns an item that takes the place of another. No lock is held while it runs.
type Pass func(ctx context.Context, item Item) (Item, error)

var (
	mu         sync.Mutex
	registered []*Pass
)

// Register adds a pass for the whole process, after the others, until remove is called.
func Register(pass Pass) (remove func()) {
	mu.Lock()
	defer mu.Unlock()
	registered = append(slices.Clip(registered), &pass)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		registered = slices.DeleteFunc(slices.Clone(registered), func(other *Pass) bool { return other == &pass })
	}
}

func current() []*Pass {
	mu.Lock()
	defer mu.Unlock()
	return registered
}

// Any reports whether there is a pass.
func Any() bool { return len(current()) > 0 }

// Graph takes the part of a graph that an item needs through the passes, and then each function that it calls.
func Graph(ctx context.Context, item Item) (_ Item, err error) {
	defer ops.Recover(&err)
	if item, err = apply(ctx, item); err != nil {
		return Item{}, err
	}
	library := item.Graph.GetLibrary().GetFunction()
	if library, err = rewriteAll(ctx, library); err != nil {
		return Item{}, err
	}
	item.Graph.Library.Function = library
	return item, nil
}

// apply returns an item whose graph and library are the caller's, and have only what it needs.
func apply(ctx context.Context, item Item) (Item, error) {
	item = prune(item)
	for _, pass := range current() {
		next, err := (*pass)(ctx, item)
		if err == nil && (len(next.Feeds) != len(item.Feeds) || len(next.Fetches) != len(item.Fetches)) {
			err = ops.Invalidf("it has changed the number of feeds or of fetches")
		}
		if err != nil {
			return Item{}, status.Annotate(err, "a graph pass")
		}
		item = prune(next)
	}
	return item, nil
}

func prune(item Item) Item {
	needs := map[string][]string{}
	for _, n := range item.Graph.GetNode() {
		needs[n.GetName()] = n.GetInput()
	}
	kept := map[string]bool{}
	for pending := slices.Concat(item.Feeds, item.Fetches, item.Targets); len(pending) > 0; pending = pending[1:] {
		if name, _ := graphdef.SplitInput(pending[0]); !kept[name] {
			kept[name], pending = true, append(pending, needs[name]...)
		}
	}
	nodes := slices.DeleteFunc(slices.Clone(item.Graph.GetNode()), func(n *pb.NodeDef) bool { return !kept[n.GetName()] })
	functions := graphdef.Needed(ir.LibraryOf(item.Graph.GetLibrary().GetFunction()), nodes)
	item.Graph = &pb.GraphDef{
		Node: nodes, Versions: item.Graph.GetVersions(), Library: &pb.FunctionDefLibrary{Function: functions},
	}
	return item
}
