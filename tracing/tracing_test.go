package tracing_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tracing"
)

func Example() {
	recorder := tracetest.NewSpanRecorder() // A program would use an exporter.
	provider := trace.NewTracerProvider(trace.WithSpanProcessor(recorder))

	_, err := tenon.Load(context.Background(), "../examples/digits/model", tracing.WithTracerProvider(provider))
	if err != nil {
		fmt.Println(err)
	}
	for _, span := range recorder.Started() {
		fmt.Println(span.Name())
	}
	// Output:
	// tenon.load
	// tenon.read
	// tenon.compile
	// tenon.restore
	// tenon.initialize
}

func TestAFailedLoadIsMarkedUnderTheCallersSpan(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	provider := trace.NewTracerProvider(trace.WithSpanProcessor(recorder))
	ctx, outer := provider.Tracer("test").Start(t.Context(), "outer")
	_, err := tenon.Load(ctx, "ram://models/absent\xff", tracing.WithTracerProvider(provider))
	statustest.Want(t, err, status.NotFound)
	spans := recorder.Ended()
	if len(spans) != 2 {
		t.Fatalf("%d spans have ended, want 2", len(spans))
	}
	read, load := spans[0], spans[1]
	if !read.Parent().Equal(load.SpanContext()) || !load.Parent().Equal(outer.SpanContext()) {
		t.Error("the spans don't nest")
	}
	want := []attribute.KeyValue{
		attribute.String("tenon.model.path", "ram://models/absent\uFFFD"), attribute.String("error.type", "NOT_FOUND"),
	}
	if !slices.Equal(load.Attributes(), want) ||
		load.Status().Code != codes.Error || read.Status().Code != codes.Error {
		t.Errorf("got %v, %v and %v", load.Attributes(), load.Status(), read.Status())
	}
}
