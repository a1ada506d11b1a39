// Package tracing records the loading of models as OpenTelemetry spans.
//
//	model, err := tenon.Load(ctx, path, tracing.WithTracerProvider(provider))
//
// A load is the span "tenon.load", under any that the context holds. Its children are "tenon.read" for the graph,
// "tenon.compile" for the signatures, "tenon.restore" for the variables and "tenon.initialize" for the init ops.
package tracing

import (
	"context"
	"log/slog"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/status"
)

// WithTracerProvider sends a load's spans to a provider. Nil stands for OpenTelemetry's global one.
func WithTracerProvider(provider trace.TracerProvider) tenon.Option {
	if provider == nil {
		provider = otel.GetTracerProvider()
	}
	tracer := provider.Tracer("github.com/tenon-ml/tenon")
	return tenon.WithSpans(func(ctx context.Context, name string, about ...slog.Attr) (context.Context, func(error)) {
		attributes := make([]attribute.KeyValue, len(about))
		for i, a := range about {
			attributes[i] = attribute.String(a.Key, exportable(a.Value.String()))
		}
		ctx, span := tracer.Start(ctx, name, trace.WithAttributes(attributes...))
		return ctx, func(err error) {
			if err != nil {
				span.SetAttributes(attribute.String("error.type", status.CodeOf(err).String()))
				span.SetStatus(codes.Error, exportable(status.Message(err)))
			}
			span.End()
		}
	})
}

// exportable mends what is not UTF-8, for which an exporter would drop a whole batch.
func exportable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
