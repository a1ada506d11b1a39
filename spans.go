package tenon

import (
	"context"
	"log/slog"

	"github.com/tenon-ml/tenon/internal/ops"
)

// WithSpans reports a load and its phases to a tracer. Begin is called as each starts, and returns the context for it
// and a function that is given its outcome. Package tracing has this for OpenTelemetry.
func WithSpans(begin func(ctx context.Context, name string, about ...slog.Attr) (context.Context, func(error))) Option {
	return Option{func(o *options) { o.spans = begin }}
}

type spans func(ctx context.Context, name string, about ...slog.Attr) (context.Context, func(error))

// during does work within a span, if there is a tracer. A panic ends it as an error.
func (begin spans) during(ctx context.Context, name string, work func(context.Context) error, about ...slog.Attr) (
	err error,
) {
	if begin != nil {
		var end func(error)
		ctx, end = begin(ctx, name, about...)
		defer func() { end(err) }()
	}
	defer ops.Recover(&err)
	return work(ctx)
}
