package servable

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/status"
)

// The names of the methods.
const (
	predictMethod  = "tensorflow/serving/predict"
	classifyMethod = "tensorflow/serving/classify"
	regressMethod  = "tensorflow/serving/regress"
)

// Classify answers PredictionService.Classify.
func (v *Version) Classify(ctx context.Context, request *spb.ExamplesRequest) (*spb.ClassificationResponse, error) {
	s, out, err := v.infer(ctx, request, classifyMethod, "classes", "scores")
	if err != nil {
		return nil, err
	}
	rows, classes, scores := CountExamples(request.GetInput()), out[0], out[1]
	want := dense.Shape{rows, dense.Unknown}
	for i, dtype := range []dense.DType{dense.String, dense.Float32} {
		if t := out[i]; t != nil && (t.DType() != dtype || !want.Compatible(t.Shape())) {
			return nil, invalid("signature %q can't classify: want an output of %v %v, got %v", s.Key, dtype, want, t)
		} else if t != nil {
			want = t.Shape()
		}
	}
	result := &spb.ClassificationResult{}
	for row := range rows {
		list := &spb.Classifications{}
		for i := row * want[1]; i < (row+1)*want[1]; i++ {
			class := &spb.Class{}
			if classes != nil {
				class.Label = strings.ToValidUTF8(dense.Data[string](classes)[i], "\ufffd")
			}
			if scores != nil {
				class.Score = dense.Data[float32](scores)[i]
			}
			list.Classes = append(list.Classes, class)
		}
		result.Classifications = append(result.Classifications, list)
	}
	return &spb.ClassificationResponse{ModelSpec: v.Spec(s.Key), Result: result}, nil
}

// Regress answers PredictionService.Regress.
func (v *Version) Regress(ctx context.Context, request *spb.ExamplesRequest) (*spb.RegressionResponse, error) {
	s, out, err := v.infer(ctx, request, regressMethod, "outputs")
	if err != nil {
		return nil, err
	}
	rows, t := CountExamples(request.GetInput()), out[0]
	if t.DType() != dense.Float32 || !t.Shape().Equal(dense.Shape{rows}) && !t.Shape().Equal(dense.Shape{rows, 1}) {
		return nil, invalid("signature %q can't regress: want an output of float32 [%d] or [%[2]d,1], got %v", s.Key,
			rows, t)
	}
	result := &spb.RegressionResult{}
	for _, value := range dense.Data[float32](t) {
		result.Regressions = append(result.Regressions, &spb.Regression{Value: value})
	}
	return &spb.RegressionResponse{ModelSpec: v.Spec(s.Key), Result: result}, nil
}

// MultiInference answers PredictionService.MultiInference.
func (v *Version) MultiInference(ctx context.Context, request *spb.MultiInferenceRequest) (
	*spb.MultiInferenceResponse, error,
) {
	if err := checkTasks(request.GetTasks()); err != nil {
		return nil, err
	}
	response := &spb.MultiInferenceResponse{}
	for _, task := range request.GetTasks() {
		part := &spb.ExamplesRequest{ModelSpec: task.GetModelSpec(), Input: request.GetInput()}
		result := &spb.InferenceResult{}
		if task.GetMethodName() == classifyMethod {
			r, err := v.Classify(ctx, part)
			if err != nil {
				return nil, err
			}
			result.ModelSpec = r.ModelSpec
			result.Result = &spb.InferenceResult_ClassificationResult{ClassificationResult: r.Result}
		} else {
			r, err := v.Regress(ctx, part)
			if err != nil {
				return nil, err
			}
			result.ModelSpec = r.ModelSpec
			result.Result = &spb.InferenceResult_RegressionResult{RegressionResult: r.Result}
		}
		response.Results = append(response.Results, result)
	}
	return response, nil
}

func checkTasks(tasks []*spb.InferenceTask) error {
	seen := map[string]bool{}
	for _, task := range tasks {
		key := cmp.Or(task.GetModelSpec().GetSignatureName(), defaultKey)
		switch method := task.GetMethodName(); {
		case task.GetModelSpec().GetName() != tasks[0].GetModelSpec().GetName():
			return invalid("All ModelSpecs in a MultiInferenceRequest must access the same model name.")
		case seen[key]:
			return invalid("Duplicate evaluation of signature: %s", key)
		case method != classifyMethod && method != regressMethod:
			return status.Errorf(status.Unimplemented, "Unsupported signature method_name: %q; want %q or %q", method,
				classifyMethod, regressMethod)
		}
		seen[key] = true
	}
	return nil
}

// infer runs a signature on examples, and returns the outputs with some keys, of which it must have at least one.
func (v *Version) infer(ctx context.Context, request *spb.ExamplesRequest, method string, keys ...string) (
	*Signature, []*dense.Tensor, error,
) {
	s, err := v.signature(request.GetModelSpec().GetSignatureName(), status.InvalidArgument)
	if err == nil {
		err = v.checkMethod(s, method)
	}
	if err != nil {
		return nil, nil, err
	}
	isWanted := func(key string) bool { return slices.Contains(keys, key) }
	if len(s.Inputs) != 1 || s.Inputs[0].Key != "inputs" || s.Inputs[0].DType != dense.String ||
		len(s.Outputs) > len(keys) || !slices.ContainsFunc(s.Outputs, isWanted) {
		return nil, nil, invalid(`signature %q is not for %s: want the string input "inputs" and outputs among %q, `+
			"got inputs %q and outputs %q; name another, or use predict", s.Key, method, keys, s.inputKeys(), s.Outputs)
	}
	list := listOf(request.GetInput())
	bytes, err := serializedBytes(list, v.settings.TensorBytes)
	if err == nil {
		bytes, err = v.gate.Hold(bytes)
	}
	if err != nil {
		return nil, nil, err
	}
	defer v.gate.Free(bytes)
	outputs, err := s.Run(ctx, []*dense.Tensor{serialized(list)})
	if err != nil {
		return nil, nil, err
	}
	picked := make([]*dense.Tensor, len(keys))
	for i, key := range keys {
		if at := slices.Index(s.Outputs, key); at >= 0 {
			picked[i] = outputs[at]
		}
	}
	return s, picked, nil
}

func listOf(input *spb.Input) *spb.ExampleList {
	return cmp.Or(input.GetExampleList(), input.GetExampleListWithContext())
}

// CountExamples returns how many examples a request has.
func CountExamples(input *spb.Input) int { return len(listOf(input).GetExamples()) }

// serializedBytes returns the size of what serialized makes.
func serializedBytes(list *spb.ExampleList, limit int) (int, error) {
	count, common := len(list.GetExamples()), len(list.GetContext())
	if count == 0 {
		return 0, invalid("Input is empty.")
	}
	bytes := dense.MulSizes(count, common)
	if bytes > limit {
		return 0, invalid("%d copies of a context of %d bytes are over the limit of %d bytes", count, common, limit)
	}
	for _, example := range list.GetExamples() {
		bytes = dense.AddSizes(bytes, stringSize+len(example))
	}
	return bytes, nil
}

// serialized puts the context in front of each example, which merges the two messages.
func serialized(list *spb.ExampleList) *dense.Tensor {
	examples := make([]string, len(list.GetExamples()))
	for i, example := range list.GetExamples() {
		examples[i] = string(list.GetContext()) + string(example)
	}
	return dense.Vector(examples...)
}
