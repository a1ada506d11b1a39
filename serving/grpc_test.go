package serving_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/metrics"
	"github.com/tenon-ml/tenon/serving"
)

const (
	x = `inputs { key: "x" value { dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: [1, 2] } } `
	// input is one Example whose feature x is 2.0.
	input = `input { example_list { examples: "\n\x0f\n\r\n\x01x\x12\x08\x12\x06\n\x04\0\0\0@" } }`
	tasks = `tasks { model_spec { name: "m" signature_name: "regress" } method_name: "tensorflow/serving/regress" }
		tasks { model_spec { name: "m" signature_name: "classify" } method_name: "tensorflow/serving/classify" } `
)

func spec(signature string) string {
	return fmt.Sprintf(`model_spec { name: "m" signature_name: %q } `, signature)
}

func ran(signature string) string {
	return fmt.Sprintf(`model_spec { name: "m" signature_name: %q version { value: 123 } } `, signature)
}

// invoke calls a method with a request in text form.
func invoke(ctx context.Context, conn *grpc.ClientConn, method, text string) (proto.Message, error) {
	type call struct {
		service           string
		request, response proto.Message
	}
	c := map[string]call{
		"Predict":                   {"Prediction", &spb.PredictRequest{}, &spb.PredictResponse{}},
		"Classify":                  {"Prediction", &spb.ExamplesRequest{}, &spb.ClassificationResponse{}},
		"Regress":                   {"Prediction", &spb.ExamplesRequest{}, &spb.RegressionResponse{}},
		"MultiInference":            {"Prediction", &spb.MultiInferenceRequest{}, &spb.MultiInferenceResponse{}},
		"GetModelMetadata":          {"Prediction", &spb.GetModelMetadataRequest{}, &spb.GetModelMetadataResponse{}},
		"GetModelStatus":            {"Model", &spb.GetModelStatusRequest{}, &spb.GetModelStatusResponse{}},
		"HandleReloadConfigRequest": {"Model", &spb.ReloadConfigRequest{}, &spb.ReloadConfigResponse{}},
	}[method]
	sure(0, prototext.Unmarshal([]byte(text), c.request))
	return c.response, conn.Invoke(ctx, "/tensorflow.serving."+c.service+"Service/"+method, c.request, c.response)
}

func wantReply(t *testing.T, conn *grpc.ClientConn, method, request, reply string) {
	t.Helper()
	got, err := invoke(t.Context(), conn, method, request)
	want := got.ProtoReflect().New().Interface()
	if sure(0, prototext.Unmarshal([]byte(reply), want)); err != nil || !proto.Equal(got, want) {
		t.Errorf("%s %s: got %v, %v, want %v", method, request, got, err, want)
	}
}

func wantStatus(t *testing.T, conn *grpc.ClientConn, method, request string, code codes.Code, part string) {
	t.Helper()
	if _, err := invoke(t.Context(), conn, method, request); grpcstatus.Code(err) != code ||
		!strings.Contains(grpcstatus.Convert(err).Message(), part) {
		t.Errorf("%s %s: got %v, want %v with %q", method, request, err, code, part)
	}
}

func TestGRPCReplies(t *testing.T) {
	const (
		y       = `outputs { key: "y" value { dtype: DT_FLOAT tensor_shape { dim { size: 2 } } `
		classes = `classifications { classes { label: "low" score: 2 } classes { label: "high" score: -2 } }`
	)
	conn := newZoo(t).dial()
	wantReply(t, conn, "Predict", spec("")+x, ran("serving_default")+y+`float_val: [2.5, 3] } }`)
	wantReply(t, conn, "Predict", `model_spec { name: "m" version_label: "a/b" signature_name: "total" } `+x+
		`output_filter: "sum"`,
		ran("total")+`outputs { key: "sum" value { dtype: DT_FLOAT tensor_shape {} float_val: 3 } }`)
	wantReply(t, conn, "Regress", spec("regress")+input, ran("regress")+`result { regressions { value: 3 } }`)
	wantReply(t, conn, "Classify", spec("classify")+input, ran("classify")+`result { `+classes+` }`)
	wantReply(t, conn, "MultiInference", tasks+input, `results { `+ran("regress")+`regression_result {
		regressions { value: 3 } } } results { `+ran("classify")+`classification_result { `+classes+` } }`)
	wantReply(t, conn, "GetModelStatus", spec(""), `model_version_status { version: 123 state: AVAILABLE status {} }`)

	response := sure(invoke(t.Context(), conn, "GetModelMetadata", spec("")+`metadata_field: "signature_def"`))
	packed, signatures := response.(*spb.GetModelMetadataResponse).Metadata["signature_def"], &spb.SignatureDefMap{}
	sure(0, proto.Unmarshal(packed.GetValue(), signatures))
	if packed.GetTypeUrl() != "type.googleapis.com/tensorflow.serving.SignatureDefMap" ||
		signatures.SignatureDef["regress"].GetMethodName() != "tensorflow/serving/regress" {
		t.Errorf("got %s with %v", packed.GetTypeUrl(), signatures)
	}

	wantReply(t, newZoo(t, serving.WithTensorContent()).dial(), "Predict", spec("")+x,
		ran("serving_default")+y+`tensor_content: "\0\0 @\0\0@@" } }`)
}

func TestGRPCFaults(t *testing.T) {
	conn := newZoo(t, serving.WithRequestLimits(serving.RequestLimits{TensorBytes: 100})).dial()
	changed := func(old, replacement string) string { return spec("") + strings.Replace(x, old, replacement, 1) }
	const bad = codes.InvalidArgument
	for _, c := range []struct {
		method, request string
		code            codes.Code
		part            string
	}{
		{"Predict", x, bad, "Missing model name"},
		{"Predict", `model_spec { name: "m" version { value: 0 } }`, codes.NotFound, "Specific(m, 0)"},
		{"Predict", spec("other") + x, codes.FailedPrecondition, `Serving signature key "other" not found.`},
		{"Predict", spec(""), bad, "got nothing"},
		{"Predict", changed(`"x"`, `"z"`), bad, `"z"; the inputs are ["x"]`},
		{"Predict", changed("DT_FLOAT", "DT_DOUBLE"), bad, "want float32 [?], got float64 [2]"},
		{"Predict", changed("DT_FLOAT", "DT_VARIANT"), bad, `input "x"`},
		{"Predict", changed("size: 2", "size: -1"), bad, "fully known"},
		{"Predict", changed("size: 2", "size: 26"), bad, "over the limit of 100 bytes"},
		{"Predict", changed("float_val: [1, 2]", `tensor_content: "abc"`), bad, "needs 8 bytes"},
		{"Predict", spec("") + x + `output_filter: "z"`, bad, "not found in signature"},
		{"Predict", spec("") + x + `output_filter: ["y", "y"]`, bad, "duplicate"},
		{"Regress", spec("regress"), bad, "Input is empty."},
		{"Regress", spec("regress") + `input { example_list_with_context { examples: ["", ""] context: "` +
			strings.Repeat("a", 51) + `" } }`, bad, "over the limit"},
		{"Classify", spec("other") + input, bad, "not found"},
		{"MultiInference", input, bad, "Missing model name"},
		{"MultiInference", tasks + tasks + input, bad, "Duplicate"},
		{"MultiInference", tasks + `tasks { model_spec { name: "n" } }`, bad, "same model"},
		{"MultiInference", tasks + `tasks { ` + spec("") + ` }`, codes.Unimplemented, "method_name"},
		{"GetModelMetadata", spec(""), bad, "signature_def"},
		{"GetModelStatus", "", bad, "Missing model name"},
		{"HandleReloadConfigRequest", "config { model_config_list {} }", codes.PermissionDenied, ""},
	} {
		wantStatus(t, conn, c.method, c.request, c.code, c.part)
	}

	conn = newZoo(t, serving.WithRequestLimits(serving.RequestLimits{GRPCTimeout: 10 * time.Millisecond})).dial()
	wantStatus(t, conn, "Predict", spec("spin")+`inputs { key: "n" value { dtype: DT_INT32 int_val: 2000000000 } }`,
		codes.DeadlineExceeded, "")
}

func TestRemoteReloads(t *testing.T) {
	const method = "HandleReloadConfigRequest"
	f := newFixture(t, serving.WithRemoteReloads())
	f.save(1, 2)
	conn := f.dial()
	list := func(rest string) string {
		return fmt.Sprintf(`config { model_config_list { config { name: "m" base_path: %q %s } } } `, f.base, rest)
	}
	wantReply(t, conn, method, list(`model_version_policy { specific { versions: 1 } }`)+
		`metric_names: "/tenon/model/loads"`, `status {} metric { name: "/tenon/model/loads" int64_value_increase: 1 }`)
	wantStatus(t, conn, method, "", codes.InvalidArgument, "model_config_list")
	wantStatus(t, conn, method, list(`model_platform: "tflite"`), codes.InvalidArgument, "model_platform")
	f.wantVersion("m", 1)
	wantStatus(t, conn, method, list(`version_labels { key: "a" value: 7 }`), codes.FailedPrecondition, "label")
}

func TestInterceptorsApply(t *testing.T) {
	conn := newZoo(t).dial(grpc.UnaryInterceptor(
		func(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			if info.FullMethod == "/tensorflow.serving.PredictionService/Predict" {
				return nil, grpcstatus.Error(codes.Unauthenticated, "who?")
			}
			return next(ctx, request)
		}))
	wantStatus(t, conn, "Predict", spec("")+x, codes.Unauthenticated, "who?")
	wantStatus(t, conn, "Regress", spec("regress")+input, codes.OK, "")
}

func TestSpansContinueTheCallersTrace(t *testing.T) {
	const traceID = "0123456789abcdef0123456789abcdef"
	const parent = "00-" + traceID + "-0123456789abcdef-01"
	recorder := tracetest.NewSpanRecorder()
	f := newZoo(t, serving.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))))
	recorder.Reset()
	r := httptest.NewRequest("POST", "/v1/models/m:predict", strings.NewReader("{}"))
	r.Header.Set("Traceparent", parent)
	f.ServeHTTP(httptest.NewRecorder(), r)
	sure(invoke(metadata.AppendToOutgoingContext(t.Context(), "traceparent", parent), f.dial(), "Regress",
		spec("regress")+input))
	var got []string
	for _, span := range recorder.Ended() {
		attributes := attribute.NewSet(span.Attributes()...)
		version, _ := attributes.Value("tenon.model.version")
		got = append(got, fmt.Sprint(span.Name(), " ", span.Parent().TraceID(), span.Status().Code, version.AsInt64()))
	}
	want := "tenon.serving.Predict " + traceID + " Error 123, tenon.serving.Regress " + traceID + " Unset 123"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}

func TestMetrics(t *testing.T) {
	f := newZoo(t)
	latencies := func(labels string) (count int64) {
		for _, family := range metrics.Collect() {
			for _, point := range family.Points {
				if family.Name+fmt.Sprint(point.Labels) == "/tensorflow/serving/"+labels {
					count = point.Value.(metrics.Histogram).Count
				}
			}
		}
		return count
	}
	counts := metrics.NewReader("/tensorflow/serving/request_count")
	before := map[string]int64{}
	for _, labels := range []string{
		"request_latency[m predict REST]", "request_latency[m Regress GRPC]", "runtime_latency[m Predict TF1]",
		"request_example_counts[m]",
	} {
		before[labels] = latencies(labels)
	}
	f.want("m:predict", `{"inputs": 1}`, `{"outputs": 2.5}`)
	f.wantError("m:predict", `{}`, 400, "")
	f.wantError("stranger:predict", `{}`, 404, "")
	sure(invoke(t.Context(), f.dial(), "Regress", spec("regress")+input))
	got := [...]int64{counts.Read("m", "OK"), counts.Read("m", "INVALID_ARGUMENT"), counts.Read("", "NOT_FOUND"),
		counts.Read("stranger", "NOT_FOUND")}
	if got != [...]int64{2, 1, 1, 0} {
		t.Errorf("the counts are %v", got)
	}
	for labels, count := range before {
		if grown := latencies(labels) - count; grown != 1 {
			t.Errorf("%s has grown by %d", labels, grown)
		}
	}
}
