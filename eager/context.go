package eager

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/sandbox"
)

// Context owns devices, named resources, the streams of seeded random ops, and a cache of kernels. Most programs need
// only the one behind [NewScope]. It is safe for concurrent use. Make one with [NewContext].
type Context engine.Context

// Config is how a [Context] runs its ops. The zero value is the default.
type Config struct {
	// Threads limits the threads that one op or function uses. Zero means GOMAXPROCS.
	Threads int
	// FileAccess lists the folders in which ops may read and write files. They may be URLs, and "*" stands for all.
	FileAccess []string
	// WithoutOptimizations names optimisations to switch off, as the option of that name in package tenon does.
	WithoutOptimizations []string
	// Logger takes what print ops print, and warnings. Without one they are silent.
	Logger *slog.Logger
	// CPUs is the number of CPU devices, which share the cores and have their own resources. Zero means one.
	CPUs int
	// SoftPlacement runs an op that asks for an absent device on a CPU. Without it, the op is INVALID_ARGUMENT.
	SoftPlacement bool
	// Limits bound each op and each function.
	Limits Limits
}

// NewContext returns a context that shares nothing with others.
func NewContext(config Config) *Context {
	env := ops.Env{Files: sandbox.New(nil, "", config.FileAccess), Limits: limits.Limits(config.Limits)}
	devices := engine.Devices{CPUs: config.CPUs}
	if config.Logger != nil {
		devices.Warn = func(text string) { config.Logger.Warn(text) }
		env.Print = func(text string) { config.Logger.Info(text) }
	}
	off := slices.Clone(config.WithoutOptimizations)
	c := engine.NewContextWith(plan.Config{Env: env, Threads: config.Threads, Off: off}, devices)
	c.SetSoftPlacement(config.SoftPlacement)
	return (*Context)(c)
}

// NewScope returns a scope whose ops run as they are called, and fail once ctx has ended.
func (c *Context) NewScope(ctx context.Context) *Scope {
	return (*Scope)((*engine.Context)(c).Scope(ctx))
}

var defaultContext = sync.OnceValue(func() *Context { return NewContext(Config{}) })

// NewScope returns a scope of the program's default [Context].
func NewScope(ctx context.Context) *Scope { return defaultContext().NewScope(ctx) }
