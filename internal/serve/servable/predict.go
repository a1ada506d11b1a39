package servable

import (
	"context"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/tensorio"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// Predict answers PredictionService.Predict.
func (v *Version) Predict(ctx context.Context, request *spb.PredictRequest) (*spb.PredictResponse, error) {
	s, err := v.Predictor(request.GetModelSpec().GetSignatureName(), status.FailedPrecondition)
	if err != nil {
		return nil, err
	}
	filter := request.GetOutputFilter()
	for i, key := range filter {
		if !slices.Contains(s.Outputs, key) {
			return nil, invalid("output tensor alias not found in signature: %q; the outputs are %q", key, s.Outputs)
		}
		if slices.Contains(filter[:i], key) {
			return nil, invalid("duplicate output tensor alias: %q", key)
		}
	}
	bytes, err := describedBytes(request.GetInputs(), v.settings.TensorBytes)
	if err != nil {
		return nil, err
	}
	if bytes, err = v.gate.Hold(dense.AddSizes(bytes, textBytes(request.GetInputs()))); err != nil {
		return nil, err
	}
	defer v.gate.Free(bytes)
	inputs, err := s.decode(request.GetInputs())
	if err != nil {
		return nil, err
	}
	outputs, err := s.Run(ctx, inputs)
	if err != nil {
		return nil, err
	}
	encode := wire.EncodeTyped
	if v.settings.TensorContent {
		encode = wire.EncodeTensor
	}
	response := &spb.PredictResponse{ModelSpec: v.Spec(s.Key), Outputs: map[string]*pb.TensorProto{}}
	for i, key := range s.Outputs {
		if len(filter) > 0 && !slices.Contains(filter, key) {
			continue
		}
		if response.Outputs[key], err = encode(outputs[i]); err != nil {
			return nil, status.Annotate(err, "output %q", key)
		}
	}
	return response, nil
}

// stringSize is what even an empty string takes.
const stringSize = 16

// textBytes returns the length of the strings in a request's tensors.
func textBytes(given map[string]*pb.TensorProto) (bytes int) {
	for _, t := range given {
		if dense.BaseType(t.GetDtype()) == dense.String {
			bytes += len(t.GetTensorContent())
		}
		for _, text := range t.GetStringVal() {
			bytes += len(text)
		}
	}
	return bytes
}

// describedBytes returns the size of a request's tensors. A message of a few bytes can describe a huge one.
func describedBytes(given map[string]*pb.TensorProto, limit int) (bytes int, err error) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		size := dense.BaseType(given[key].GetDtype()).Size()
		if size == 0 {
			size = stringSize
		}
		shape, err := wire.DecodeShape(given[key].GetTensorShape())
		if err == nil && !shape.Known() {
			err = invalid("the shape %v must be fully known", shape)
		}
		if err != nil {
			return 0, invalid("input %q: %s", key, status.Message(err))
		}
		if bytes = dense.AddSizes(bytes, dense.MulSizes(shape.Len(), size)); bytes > limit {
			return 0, invalid("input %q of shape %v takes the request over the limit of %d bytes", key, shape, limit)
		}
	}
	return bytes, nil
}

// decode orders a request's inputs.
func (s *Signature) decode(given map[string]*pb.TensorProto) (_ []*dense.Tensor, err error) {
	inputs := make([]*dense.Tensor, len(s.Inputs))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(s.Inputs, func(in tensorio.Input) bool { return in.Key == key })
		if i < 0 {
			return nil, invalid("input tensor alias not found in signature: %q; the inputs are %q", key, s.inputKeys())
		}
		if inputs[i], err = wire.DecodeTensor(given[key]); err != nil {
			return nil, invalid("input %q: %s", key, status.Message(err))
		}
	}
	return inputs, nil
}
