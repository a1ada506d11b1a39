package serving

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/tenon-ml/tenon/internal/ops"
	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/serve/config"
	"github.com/tenon-ml/tenon/internal/serve/repository"
	"github.com/tenon-ml/tenon/internal/serve/servable"
	"github.com/tenon-ml/tenon/metrics"
	"github.com/tenon-ml/tenon/status"
)

const (
	predictionService = "tensorflow.serving.PredictionService"
	modelService      = "tensorflow.serving.ModelService"
)

// RegisterGRPC adds the services tensorflow.serving.PredictionService and tensorflow.serving.ModelService to a gRPC
// server, whose interceptors apply to them. TensorFlow Serving takes messages of up to 2 GiB, and so does a server that
// was made with grpc.MaxRecvMsgSize(math.MaxInt32).
func (s *Server) RegisterGRPC(registrar grpc.ServiceRegistrar) {
	registrar.RegisterService(&grpc.ServiceDesc{
		ServiceName: predictionService, HandlerType: (*any)(nil),
		Methods: []grpc.MethodDesc{
			method(s, predictionService, predict, inference(s, (*servable.Version).Predict)),
			method(s, predictionService, classify, inference(s, (*servable.Version).Classify)),
			method(s, predictionService, regress, inference(s, (*servable.Version).Regress)),
			method(s, predictionService, multiInference, inference(s, (*servable.Version).MultiInference)),
			method(s, predictionService, getMetadata, describe),
		},
	}, s)
	registrar.RegisterService(&grpc.ServiceDesc{
		ServiceName: modelService, HandlerType: (*any)(nil),
		Methods: []grpc.MethodDesc{
			method(s, modelService, getStatus,
				func(_ context.Context, c *call, _ *spb.GetModelStatusRequest) (*spb.GetModelStatusResponse, error) {
					return s.status(c)
				}),
			method(s, modelService, reloadConfig, s.reload),
		},
	}, s)
}

func method[Request, Response any](s *Server, service string, kind api,
	answer func(context.Context, *call, *Request) (*Response, error),
) grpc.MethodDesc {
	handle := func(ctx context.Context, request any) (_ any, err error) {
		c := &call{target: targetOf(kind, request), entry: byGRPC}
		ctx = s.begin(ctx, c, func() propagation.TextMapCarrier { return traceHeaders(ctx) })
		defer func() {
			if s.end(ctx, c, err); err != nil {
				err = grpcstatus.Error(codes.Code(status.CodeOf(err)), rpc.Brief(err))
			}
		}()
		defer ops.Recover(&err)
		return answer(ctx, c, request.(*Request))
	}
	info := &grpc.UnaryServerInfo{Server: s, FullMethod: "/" + service + "/" + kind.String()}
	return grpc.MethodDesc{
		MethodName: kind.String(),
		Handler: func(_ any, ctx context.Context, decode func(any) error, around grpc.UnaryServerInterceptor) (
			any, error,
		) {
			request := new(Request)
			if err := decode(request); err != nil {
				return nil, err
			}
			if around == nil {
				return handle(ctx, request)
			}
			return around(ctx, request, info, handle)
		},
	}
}

func targetOf(kind api, request any) target {
	var spec *spb.ModelSpec
	switch r := request.(type) {
	case interface{ GetModelSpec() *spb.ModelSpec }:
		spec = r.GetModelSpec()
	case *spb.MultiInferenceRequest:
		if len(r.GetTasks()) > 0 {
			spec = r.GetTasks()[0].GetModelSpec()
		}
	}
	_, byLabel := spec.GetVersionChoice().(*spb.ModelSpec_VersionLabel)
	return target{kind, spec.GetName(), repository.Choice{
		Number: spec.GetVersion().GetValue(), ByNumber: spec.GetVersion() != nil,
		Label: spec.GetVersionLabel(), ByLabel: byLabel,
	}}
}

func traceHeaders(ctx context.Context) propagation.MapCarrier {
	headers := propagation.MapCarrier{}
	for _, key := range (propagation.TraceContext{}).Fields() {
		if values := metadata.ValueFromIncomingContext(ctx, key); len(values) > 0 {
			headers[key] = values[0]
		}
	}
	return headers
}

// inference adapts a method that runs a model.
func inference[Request, Response any](s *Server,
	run func(*servable.Version, context.Context, *Request) (*Response, error),
) func(context.Context, *call, *Request) (*Response, error) {
	return func(ctx context.Context, c *call, request *Request) (*Response, error) {
		version, err := c.admit()
		if err != nil {
			return nil, err
		}
		if r, ok := any(request).(interface{ GetInput() *spb.Input }); ok {
			s.meters.countExamples(c, servable.CountExamples(r.GetInput()))
		}
		return timed(ctx, c, func(ctx context.Context, r *Request) (*Response, error) { return run(version, ctx, r) },
			request)
	}
}

func describe(_ context.Context, c *call, request *spb.GetModelMetadataRequest) (*spb.GetModelMetadataResponse, error) {
	const field = "signature_def"
	if fields := request.GetMetadataField(); !slices.Equal(slices.Compact(slices.Clone(fields)), []string{field}) {
		return nil, invalid("want the metadata_field %q, got %q", field, fields)
	}
	version, err := c.admit()
	if err != nil {
		return nil, err
	}
	packed, err := proto.MarshalOptions{Deterministic: true}.Marshal(version.Signatures())
	if err != nil {
		return nil, status.Errorf(status.Internal, "the model's signatures can't be encoded: %v", err)
	}
	// Clients know the message by TensorFlow Serving's name for it.
	signatures := &anypb.Any{TypeUrl: "type.googleapis.com/tensorflow.serving.SignatureDefMap", Value: packed}
	return &spb.GetModelMetadataResponse{
		ModelSpec: version.Spec(""), Metadata: map[string]*anypb.Any{field: signatures},
	}, nil
}

func (s *Server) reload(ctx context.Context, _ *call, request *spb.ReloadConfigRequest) (
	*spb.ReloadConfigResponse, error,
) {
	if !s.remoteReloads {
		return nil, status.Errorf(status.PermissionDenied, "this server doesn't let its clients change the models")
	}
	list, ignored, err := config.Models(request.GetConfig())
	if err != nil {
		return nil, err
	}
	s.versions.Log.Info("a client replaces the list of models", "models", len(list), "ignored", ignored)
	before := counterTotals()
	if err := s.configure(ctx, list); err != nil {
		return nil, err
	}
	response, after := &spb.ReloadConfigResponse{Status: &spb.StatusProto{}}, counterTotals()
	for _, name := range request.GetMetricNames() {
		response.Metric = append(response.Metric,
			&spb.ReloadConfigResponse_Metric{Name: name, Int64ValueIncrease: new(after[name] - before[name])})
	}
	return response, nil
}

// counterTotals returns the sum of the cells of each metric of integers.
func counterTotals() map[string]int64 {
	totals := map[string]int64{}
	for _, family := range metrics.Collect() {
		for _, point := range family.Points {
			value, _ := point.Value.(int64)
			totals[family.Name] += value
		}
	}
	return totals
}
