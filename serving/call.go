package serving

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/serve/repository"
	"github.com/tenon-ml/tenon/internal/serve/servable"
	"github.com/tenon-ml/tenon/status"
)

// api is a kind of request.
type api int

const (
	predict api = iota
	classify
	regress
	multiInference
	getMetadata
	getStatus
	reloadConfig
)

func (a api) String() string {
	return [...]string{
		"Predict", "Classify", "Regress", "MultiInference", "GetModelMetadata", "GetModelStatus",
		"HandleReloadConfigRequest",
	}[a]
}

func (a api) runsModel() bool { return a <= multiInference }

// entry is the protocol that a request came by.
type entry int

const (
	byREST entry = iota
	byGRPC
)

func (e entry) String() string { return [...]string{"REST", "GRPC"}[e] }

// target is what a request asks for.
type target struct {
	api    api
	name   string
	choice repository.Choice
}

// call is a request from begin to end, in what both protocols share.
type call struct {
	target
	entry   entry
	start   time.Time
	cancel  context.CancelFunc
	span    trace.Span
	model   *model // Nil if the name is not being served.
	version *repository.Version[*servable.Version]
	entered bool
	running time.Duration
}

// begin returns the request's context, with its span and its time limit. headers is called only if there is a tracer.
func (s *Server) begin(ctx context.Context, c *call, headers func() propagation.TextMapCarrier) context.Context {
	c.start, c.model = time.Now(), (*s.models.Load())[c.name]
	if s.tracer != nil {
		if !trace.SpanContextFromContext(ctx).IsValid() {
			ctx = propagation.TraceContext{}.Extract(ctx, headers())
		}
		ctx, c.span = s.tracer.Start(ctx, "tenon.serving."+c.api.String(), trace.WithSpanKind(trace.SpanKindServer))
	}
	limit := s.limits.RESTTimeout
	if c.entry == byGRPC {
		limit = s.limits.GRPCTimeout
	}
	if limit > 0 {
		ctx, c.cancel = context.WithDeadline(ctx, c.start.Add(limit))
	}
	return ctx
}

// admit finds the version that answers, and if it is to run, a place in its queue.
func (c *call) admit() (_ *servable.Version, err error) {
	if c.name == "" {
		return nil, errNoName()
	}
	if c.model == nil {
		return nil, repository.NotFound(c.name, c.choice)
	}
	if c.version, err = c.model.versions.Acquire(c.choice); err != nil {
		return nil, err
	}
	if c.api.runsModel() {
		err = c.model.gate.Enter()
		c.entered = err == nil
	}
	return c.version.Value, err
}

// timed counts the time of a function as the runtime's.
func timed[In, Out any](ctx context.Context, c *call, run func(context.Context, In) (Out, error), in In) (Out, error) {
	before := time.Since(c.start)
	out, err := run(ctx, in)
	c.running = time.Since(c.start) - before
	return out, err
}

func (s *Server) end(ctx context.Context, c *call, err error) {
	if c.entered {
		c.model.gate.Leave()
	}
	if c.version != nil {
		c.version.Release()
	}
	if c.cancel != nil {
		c.cancel()
	}
	s.meters.record(c, err)
	if err != nil {
		s.versions.Log.DebugContext(ctx, "a request failed", "api", c.api, "entry", c.entry,
			"code", status.CodeOf(err), "error", rpc.Brief(err))
	}
	if c.span == nil {
		return
	}
	c.span.SetAttributes(attribute.String("tenon.entrypoint", c.entry.String()))
	if c.model != nil {
		c.span.SetAttributes(attribute.String("tenon.model.name", strings.ToValidUTF8(c.name, "\ufffd")))
	}
	if c.version != nil {
		c.span.SetAttributes(attribute.Int64("tenon.model.version", c.version.Number))
	}
	if err != nil {
		c.span.SetAttributes(attribute.String("error.type", status.CodeOf(err).String()))
		c.span.SetStatus(codes.Error, rpc.Brief(err))
	}
	c.span.End()
}
