package serving

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/serve/servable"
	"github.com/tenon-ml/tenon/internal/tensorio"
	"github.com/tenon-ml/tenon/status"
)

// ServeHTTP answers TensorFlow Serving's REST API, whose paths begin with /v1/models/.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var reply []byte
	t, err := route(r)
	if err == nil {
		c := call{target: t, entry: byREST}
		headers := func() propagation.TextMapCarrier { return propagation.HeaderCarrier(r.Header) }
		ctx := s.begin(r.Context(), &c, headers)
		reply, err = s.answer(ctx, &c, w, r)
		s.end(ctx, &c, err)
	}
	header, code := w.Header(), httpStatus(err)
	header["Content-Type"] = []string{"application/json"}
	if err != nil {
		reply = append(tensorio.AppendString([]byte(`{"error": `), rpc.Brief(err)), "}\n"...)
		header.Set("X-Content-Type-Options", "nosniff")
	}
	if code == http.StatusTooManyRequests {
		header.Set("Retry-After", "1")
	}
	const buffered = 1 << 10 // net/http states the length of a shorter reply itself.
	if len(reply) > buffered {
		header.Set("Content-Length", strconv.Itoa(len(reply)))
	}
	w.WriteHeader(code)
	_, _ = w.Write(reply) // There is no one left to tell.
}

func (s *Server) answer(ctx context.Context, c *call, w http.ResponseWriter, r *http.Request) (_ []byte, err error) {
	defer ops.Recover(&err)
	if c.api == getStatus {
		response, err := s.status(c)
		if err != nil {
			return nil, err
		}
		return statusJSON(response)
	}
	version, err := c.admit()
	if err != nil {
		return nil, err
	}
	if c.api == getMetadata {
		return metadataJSON(version)
	}
	var body body
	defer body.free()
	if err := body.receive(ctx, c, w, r, s.limits.BodyBytes); err != nil {
		return nil, err
	}
	if c.api == predict {
		return predictJSON(ctx, c, version, &body)
	}
	return s.examplesJSON(ctx, c, version, &body)
}

func predictJSON(ctx context.Context, c *call, version *servable.Version, body *body) ([]byte, error) {
	request := body.text()
	signature, err := version.Predictor(request.Signature(), status.InvalidArgument)
	if err != nil {
		return nil, err
	}
	inputs, inRows, err := request.Tensors(signature.Inputs)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(signature.Inputs, func(in tensorio.Input) bool { return in.DType == dense.String }) {
		body.recycle()
	}
	results, err := timed(ctx, c, signature.Run, inputs)
	if err != nil {
		return nil, err
	}
	const usualOutputs, usualDigits = 4, 14
	outputs, size := make([]tensorio.Output, 0, usualOutputs), 32
	for i, t := range results {
		outputs, size = append(outputs, tensorio.Output{Key: signature.Outputs[i], Value: t}), size+usualDigits*t.Len()
	}
	return tensorio.AppendReply(make([]byte, 0, size), outputs, inRows)
}

func (s *Server) examplesJSON(ctx context.Context, c *call, version *servable.Version, body *body) ([]byte, error) {
	examples, common, err := body.text().Examples()
	if err != nil {
		return nil, err
	}
	signature := strings.Clone(body.text().Signature())
	body.free() // The examples count in its place.
	s.meters.countExamples(c, len(examples))
	list := &spb.ExampleList{Examples: examples, Context: common}
	request := &spb.ExamplesRequest{
		ModelSpec: &spb.ModelSpec{SignatureName: signature},
		Input:     &spb.Input{Kind: &spb.Input_ExampleListWithContext{ExampleListWithContext: list}},
	}
	reply := []byte(`{"results": `)
	if c.api == regress {
		response, err := timed(ctx, c, version.Regress, request)
		reply = appendList(reply, response.GetResult().GetRegressions(), func(text []byte, r *spb.Regression) []byte {
			return tensorio.AppendFloat(text, r.Value)
		})
		return append(reply, "}\n"...), err
	}
	response, err := timed(ctx, c, version.Classify, request)
	rows := response.GetResult().GetClassifications()
	reply = appendList(reply, rows, func(text []byte, row *spb.Classifications) []byte {
		return appendList(text, row.Classes, appendClass)
	})
	return append(reply, "}\n"...), err
}

func appendClass(text []byte, class *spb.Class) []byte {
	text = append(tensorio.AppendString(append(text, '['), class.Label), ", "...)
	return append(tensorio.AppendFloat(text, class.Score), ']')
}

func appendList[T any](text []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	text = append(text, '[')
	for i, item := range items {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = appendItem(text, item)
	}
	return append(text, ']')
}

func statusJSON(response *spb.GetModelStatusResponse) ([]byte, error) {
	text := appendList([]byte(`{"model_version_status":`), response.ModelVersionStatus,
		func(text []byte, v *spb.ModelVersionStatus) []byte {
			text = fmt.Appendf(text, `{"version":"%d","state":"%v","status":{"error_code":"%v","error_message":`,
				v.Version, v.State, status.Code(v.Status.ErrorCode))
			return append(tensorio.AppendString(text, v.Status.ErrorMessage), "}}"...)
		})
	return indent(append(text, '}'))
}

func metadataJSON(version *servable.Version) ([]byte, error) {
	format := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}
	spec, specErr := format.Marshal(version.Spec(""))
	signatures, err := format.Marshal(version.Signatures())
	if err = errors.Join(specErr, err); err != nil {
		return nil, status.Errorf(status.Internal, "the model's signatures have no form in JSON: %v", err)
	}
	return indent(fmt.Appendf(nil, `{"model_spec":%s,"metadata":{"signature_def":%s}}`, spec, signatures))
}

// indent lays JSON out as TensorFlow Serving does, for the sake of probes that search its text.
func indent(text []byte) ([]byte, error) {
	var out bytes.Buffer
	err := json.Indent(&out, append(text, '\n'), "", " ")
	return out.Bytes(), err
}

func httpStatus(err error) int {
	const clientClosedRequest = 499
	switch status.CodeOf(err) {
	case status.OK:
		return http.StatusOK
	case status.InvalidArgument, status.FailedPrecondition, status.OutOfRange:
		if errors.Is(err, errTooLarge) {
			return http.StatusRequestEntityTooLarge
		}
		return http.StatusBadRequest
	case status.Unauthenticated:
		return http.StatusUnauthorized
	case status.PermissionDenied:
		return http.StatusForbidden
	case status.NotFound:
		return http.StatusNotFound
	case status.Aborted, status.AlreadyExists:
		return http.StatusConflict
	case status.ResourceExhausted:
		return http.StatusTooManyRequests
	case status.Cancelled:
		return clientClosedRequest
	case status.Unimplemented:
		return http.StatusNotImplemented
	case status.Unavailable:
		return http.StatusServiceUnavailable
	case status.DeadlineExceeded:
		return http.StatusGatewayTimeout
	}
	return http.StatusInternalServerError
}
