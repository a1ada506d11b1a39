package serving

import (
	"cmp"
	"log/slog"
	"math"
	"runtime"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/serve/config"
	"github.com/tenon-ml/tenon/internal/serve/repository"
	"github.com/tenon-ml/tenon/internal/serve/servable"
	"github.com/tenon-ml/tenon/tracing"
)

// Option changes how a [Server] works.
type Option struct{ apply func(*options) }

type options struct {
	limits        RequestLimits
	watch         repository.Settings
	versions      servable.Settings
	tracer        trace.Tracer
	remoteReloads bool
}

func newOptions(opts []Option) options {
	o := options{
		watch:    repository.Settings{Poll: time.Second, Retries: 5, RetryAfter: time.Minute},
		versions: servable.Settings{Warmups: 1},
	}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	l := &o.limits
	l.Running = cmp.Or(max(l.Running, 0), 2*runtime.GOMAXPROCS(0))
	l.Waiting = max(cmp.Or(l.Waiting, 1024), 0)
	l.BodyBytes = min(cmp.Or(max(l.BodyBytes, 0), 256<<20), math.MaxInt/8)
	l.TensorBytes = cmp.Or(max(l.TensorBytes, 0), math.MaxInt32)
	l.RESTTimeout, l.GRPCTimeout = cmp.Or(l.RESTTimeout, 30*time.Second), cmp.Or(l.GRPCTimeout, 10*time.Minute)
	o.versions.TensorBytes, o.versions.WarmupTime = l.TensorBytes, l.GRPCTimeout
	if o.versions.Log == nil {
		o.versions.Log = slog.New(slog.DiscardHandler)
	}
	return o
}

// RequestLimits bound what requests may cost. A field that is zero has its default. The limits of the models themselves
// are [tenon.WithLimits], in [WithLoadOptions].
type RequestLimits struct {
	// Running is how many runs of one model may be under way. The default is twice GOMAXPROCS.
	Running int
	// Waiting is how many more requests one model may have in hand. Any further one is RESOURCE_EXHAUSTED at once,
	// which is 429 in HTTP. The default is 1,024, and a negative number means none.
	Waiting int
	// BodyBytes limits the body of a REST request, once it is decompressed. The default is 256 MiB. The bodies,
	// tensors and examples that one model has in hand, by either protocol, may take four times as much.
	BodyBytes int
	// TensorBytes limits the tensors that a gRPC request describes, and the copies of a context. The default is 2 GiB.
	TensorBytes int
	// RESTTimeout limits a REST request, from its headers to its answer. The default is 30 s, and a negative time
	// means no limit.
	RESTTimeout time.Duration
	// GRPCTimeout does the same for a gRPC call, whatever its own deadline, and for a warm-up request. The default
	// is 10 minutes.
	GRPCTimeout time.Duration
}

// WithRequestLimits replaces the default limits.
func WithRequestLimits(limits RequestLimits) Option {
	return Option{func(o *options) { o.limits = limits }}
}

// Batching says how concurrent requests are merged.
type Batching struct {
	// MaxRows is the most rows that a batch has. A larger request runs alone. The default is 1,000.
	MaxRows int
	// Wait is how long a batch waits to be filled. With 0, requests merge only while the model is busy.
	Wait time.Duration
	// Sizes, if there are any, are the numbers of rows that a batch is padded to.
	Sizes []int
	// PerModel lets a file batching_params.pbtxt in a version's folder replace the other fields.
	PerModel bool
}

// WithBatching merges concurrent requests along their first dimension, which suits a model that computes each row of
// its outputs from the same row of its inputs. A request that can't be merged, or whose batch fails, runs alone.
func WithBatching(batching Batching) Option {
	batching.Sizes = slices.Clone(batching.Sizes)
	return Option{func(o *options) { o.versions.Batching = (*config.Batching)(&batching) }}
}

// WithPolling sets the time between looks for new versions. The default is a second, and 0 turns them off.
func WithPolling(interval time.Duration) Option {
	return Option{func(o *options) { o.watch.Poll = interval }}
}

// WithRetries sets how often a version that failed to load is tried again, and how long after. The default is five
// times, after a minute. One whose files change is always tried again.
func WithRetries(count int, interval time.Duration) Option {
	const soonest = 10 * time.Millisecond
	return Option{func(o *options) { o.watch.Retries, o.watch.RetryAfter = max(count, 0), max(interval, soonest) }}
}

// WithWarmup sets how often each request in a version's assets.extra/tf_serving_warmup_requests runs before the
// version is served. The default is 1.
func WithWarmup(times int) Option { return Option{func(o *options) { o.versions.Warmups = times }} }

// WithLoadOptions gives options to [tenon.Load], for every version.
func WithLoadOptions(opts ...tenon.Option) Option {
	opts = slices.Clone(opts)
	return Option{func(o *options) { o.versions.Load = append(o.versions.Load, opts...) }}
}

// WithRemoteReloads lets gRPC's clients replace the list of models, and so load from any path that the process can
// read. Without it, HandleReloadConfigRequest is PERMISSION_DENIED.
func WithRemoteReloads() Option { return Option{func(o *options) { o.remoteReloads = true }} }

// WithEarlyLabels lets a new label point at a version that is not loaded yet.
func WithEarlyLabels() Option { return Option{func(o *options) { o.watch.EarlyLabels = true }} }

// WithTensorContent makes Predict reply in tensor_content, and not in the fields for each dtype.
func WithTensorContent() Option { return Option{func(o *options) { o.versions.TensorContent = true }} }

// WithMethodCheck refuses a call to a signature whose method_name is for another kind of call.
func WithMethodCheck() Option { return Option{func(o *options) { o.versions.CheckMethods = true }} }

// WithLogger gives the server somewhere to tell of loads and their faults, and at the debug level of failed requests.
// Without one it is silent.
func WithLogger(logger *slog.Logger) Option {
	return Option{func(o *options) { o.versions.Log = logger }}
}

// WithTracerProvider records spans for each load and each request. A request's parent is the span of its context, or
// else the one in its W3C traceparent header.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return Option{func(o *options) {
		if provider != nil {
			o.tracer = provider.Tracer("github.com/tenon-ml/tenon/serving")
			o.versions.Load = append(o.versions.Load, tracing.WithTracerProvider(provider))
		}
	}}
}
