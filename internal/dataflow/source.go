// Package dataflow runs graphs whose ops may wait for one another: pieces of a function that spans tasks, graphs with
// queues or collectives, graphs on several devices, and partial runs.
//
// Such a graph is cut into segments, each of which is a compiled plan. They, the ops that block, and TensorFlow 1's
// control flow are the units of a concurrent scheduler. Any other graph is one plan, and bypasses the scheduler.
package dataflow

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/status"
)

// Config is what a graph runs in.
type Config struct {
	plan.Config
	// Device returns the environment of the device that a node asks for, whose name may be partial or empty. It
	// must always return the same pointer for one device. If it is nil, all nodes run in Env.
	Device func(name string) (*ops.Env, error)
}

// Request names the part of a graph to run.
type Request struct {
	Feeds, Fetches []string // Tensors.
	Targets        []string // Nodes that must run.
	// Partial prepares for [Executable.Start].
	Partial bool
}

// Source is a GraphDef whose parts can be compiled. They share its constants. It is safe for concurrent use.
type Source struct {
	def     *pb.GraphDef
	library ir.Library
	config  Config
	imports *ir.Source
	// plainEnv is the one environment of a graph that has no use for the scheduler, and otherwise nil.
	plainEnv func() *ops.Env
}

// NewSource indexes a graph, which must not change afterwards. A nil library stands for the graph's own.
func NewSource(def *pb.GraphDef, library ir.Library, config Config) (*Source, error) {
	if library == nil {
		library = ir.LibraryOf(def.GetLibrary().GetFunction())
	}
	imports, err := ir.NewSource(def, library, kernels.Registry())
	if err != nil {
		return nil, err
	}
	imports.Off, imports.Limits = config.Off, config.Env.Limits
	s := &Source{def: def, library: library, config: config, imports: imports}
	s.plainEnv = sync.OnceValue(func() *ops.Env {
		env, err := s.env("")
		if err != nil || !s.arePlain(def.GetNode(), env) || !s.arePlain(flat.Within(library, def.GetNode()...), env) {
			return nil
		}
		return env
	})
	return s, nil
}

// Compile prepares a part of the graph, and creates the resources that it names.
func (s *Source) Compile(ctx context.Context, r Request) (e *Executable, err error) {
	defer ops.Recover(&err)
	if env := s.plainEnv(); env != nil && !r.Partial {
		g, err := s.imports.Import(ctx, ir.Request{Feeds: r.Feeds, Fetches: r.Fetches, Targets: r.Targets})
		if err != nil {
			return nil, err
		}
		return s.whole(ctx, g, env)
	}
	g, err := flat.FromGraph(s.def, s.library, r.Feeds, r.Fetches, r.Targets)
	if err != nil {
		return nil, err
	}
	return s.compile(ctx, g, r.Partial)
}

// NewFunction prepares the calls of a function with the given attributes, and creates the resources that it names.
// The library may be nil.
func NewFunction(ctx context.Context, f *pb.FunctionDef, attrs map[string]*pb.AttrValue, library ir.Library,
	config Config,
) (e *Executable, err error) {
	defer ops.Recover(&err)
	s, err := NewSource(nil, library, config)
	if err != nil {
		return nil, err
	}
	g, err := flat.FromFunction(f, attrs, s.library)
	if err == nil {
		e, err = s.compile(ctx, g, false)
	}
	return e, status.Annotate(err, "function %q", f.GetSignature().GetName())
}

func (s *Source) env(device string) (*ops.Env, error) {
	if s.config.Device == nil {
		return &s.config.Env, nil
	}
	return s.config.Device(device)
}

// arePlain reports whether none of the nodes waits, communicates, or asks for another device than env's.
func (s *Source) arePlain(defs []*pb.NodeDef, env *ops.Env) bool {
	return !slices.ContainsFunc(defs, func(def *pb.NodeDef) bool {
		if def.GetDevice() != "" {
			if other, err := s.env(def.GetDevice()); err != nil || other != env {
				return true
			}
		}
		return Waits(def)
	})
}

// Waits reports whether a node may wait for another, or communicates.
func Waits(def *pb.NodeDef) bool {
	kind := kindOf(def.GetOp())
	return kind == sending || kind == receiving || kind == blocking
}

func (s *Source) compile(ctx context.Context, g *flat.Graph, partial bool) (*Executable, error) {
	g.Limits = s.config.Env.Limits
	_, err := g.Expand(func(n *flat.Node) bool {
		env, err := s.env(n.Device)
		return ctx.Err() == nil && (err != nil || !s.arePlain(g.Within(n), env))
	})
	if err = cmp.Or(ir.Stopped(ctx), err); err != nil {
		return nil, err
	}
	c, err := s.newCutter(g, partial)
	if err != nil {
		return nil, err
	}
	if env := c.onlyEnv(); env != nil && !partial {
		imported, err := c.importWhole(ctx)
		if err != nil {
			return nil, err
		}
		return s.whole(ctx, imported, env)
	}
	return c.cut(ctx)
}

// whole returns the executable that is one plan.
func (s *Source) whole(ctx context.Context, g *ir.Graph, env *ops.Env) (e *Executable, err error) {
	e = &Executable{In: dtypesOf(g.Inputs), Out: dtypesOf(g.Outputs)}
	e.whole, err = s.newPlan(ctx, g, env, false)
	return e, err
}

func (s *Source) newPlan(ctx context.Context, g *ir.Graph, env *ops.Env, blocks bool) (*plan.Function, error) {
	if err := plan.Check(g); err != nil {
		return nil, err
	}
	config := s.config.Config
	config.Env, config.Blocks = *env, blocks
	return plan.NewFunction(ctx, g, config)
}

func dtypesOf(values []*ir.Value) []dense.DType {
	dtypes := make([]dense.DType, len(values))
	for i, v := range values {
		dtypes[i] = v.DType
	}
	return dtypes
}
