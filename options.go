package tenon

import (
	"log/slog"
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/limits"
)

// Option changes how a model is loaded or run.
type Option struct{ apply func(*options) }

type options struct {
	tags       []string
	signatures []string // Nil for all.
	threads    int
	folders    []string
	off        []string
	logger     *slog.Logger
	spans      spans
	limits     limits.Limits
}

// WithTags chooses among the graphs of a SavedModel. The default is the only graph, the one tagged "serve", or else
// the one without tags.
func WithTags(tags ...string) Option {
	tags = slices.Clone(tags)
	return Option{func(o *options) { o.tags = tags }}
}

// WithSignatures loads only what the named signatures need, and fails unless all of them can run. The first is the
// one that [Model.Run] calls, and "" stands for the default. Any other signature or subgraph is loaded when it is
// asked for, from the model's files. With no keys, that goes for all.
func WithSignatures(keys ...string) Option {
	keys = append([]string{}, keys...)
	return Option{func(o *options) { o.signatures = keys }}
}

// WithThreads limits the threads that one run uses. The default, 0, is GOMAXPROCS. Results don't depend on it.
func WithThreads(n int) Option { return Option{func(o *options) { o.threads = n }} }

// WithFileAccess lets the model's ops read and write files in these folders, which may be URLs. "*" stands for all.
// By default a model reads only inside its own folder, follows no link out of it, and writes nothing.
func WithFileAccess(folders ...string) Option {
	folders = slices.Clone(folders)
	return Option{func(o *options) { o.folders = append(o.folders, folders...) }}
}

// WithoutOptimizations switches off optimisations by name, such as "winograd", to measure them or to round more
// as TensorFlow does. docs/architecture.md lists them. A name that this release doesn't have is ignored.
func WithoutOptimizations(names ...string) Option {
	names = slices.Clone(names)
	return Option{func(o *options) { o.off = append(o.off, names...) }}
}

// Limits bound a run's memory, a graph's size and the depth of its calls. The zero value has the defaults.
type Limits = eager.Limits

// WithLimits raises or lowers what the model may take. Past a limit, a load or a run fails with an error that names it.
func WithLimits(l Limits) Option { return Option{func(o *options) { o.limits = limits.Limits(l) }} }

// WithLogger gives the model somewhere to say which version folder it chose, and what its print ops print.
// Without one it is silent.
func WithLogger(logger *slog.Logger) Option { return Option{func(o *options) { o.logger = logger }} }
