// Package servable gives one loaded version of a model TensorFlow Serving's methods.
package servable

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/internal/serve/config"
	"github.com/tenon-ml/tenon/internal/serve/flow"
	"github.com/tenon-ml/tenon/internal/tensorio"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
	"github.com/tenon-ml/tenon/vfs"
)

const defaultKey = "serving_default"

// Settings are what all versions of all models share.
type Settings struct {
	Load []tenon.Option
	// Warmups is how often each warm-up request is run, and WarmupTime the limit of one run, if it is over 0.
	Warmups    int
	WarmupTime time.Duration
	// Batching is nil if it is off.
	Batching *config.Batching
	// TensorBytes limits the inputs of a request once they are decoded.
	TensorBytes int
	// TensorContent has replies use tensor_content, and CheckMethods has calls check a signature's method_name.
	TensorContent, CheckMethods bool
	Log                         *slog.Logger
}

// Source says what to load.
type Source struct {
	Name, Folder string
	Number       int64
	Gate         *flow.Gate
	// Complete refuses a model that lacks one of its assets, even if it loads.
	Complete bool
}

// Version is a loaded version. It is safe for concurrent use.
type Version struct {
	name       string
	number     int64
	settings   *Settings
	gate       *flow.Gate
	declared   map[string]*pb.SignatureDef
	signatures map[string]*Signature
}

// Signature is one way to call a version.
type Signature struct {
	Key     string
	Inputs  []tensorio.Input
	Outputs []string // Their keys.
	// Run takes and gives tensors in the order of Inputs and Outputs.
	Run flow.Run

	method string
	inner  *tenon.Signature
	fault  error // Why it can't run.
}

// Load loads a version and warms it up.
func Load(ctx context.Context, source Source, settings *Settings) (_ *Version, err error) {
	defer ops.Recover(&err)
	var served savedmodel.Served
	model, err := tenon.Load(savedmodel.WithServed(ctx, &served), source.Folder, settings.Load...)
	if err != nil {
		return nil, err
	}
	if source.Complete {
		for _, path := range slices.Sorted(maps.Values(served.Model.Assets)) {
			if _, err := vfs.Stat(ctx, path); err != nil {
				return nil, status.Annotate(err, "the model lacks an asset")
			}
		}
	}
	v := &Version{
		name: source.Name, number: source.Number, settings: settings, declared: served.Model.SignatureDefs,
		signatures: map[string]*Signature{},
		gate:       flow.NewGate(1, 0, 0), // The warm-up must not fail because the old version is busy.
	}
	for _, key := range model.Signatures() {
		s := newSignature(ctx, model, key, v.declared[key].GetMethodName())
		if v.signatures[key] = s; s.fault != nil {
			settings.Log.Warn("a signature can't run", "model", v.name, "version", v.number, "error", s.fault)
		}
	}
	if err := v.warmUp(ctx, source.Folder); err != nil {
		return nil, err
	}
	v.gate = source.Gate
	batching, err := batchingFor(ctx, source.Folder, settings.Batching)
	if err != nil {
		return nil, err
	}
	for key, s := range v.signatures {
		if batching != nil && s.fault == nil && !served.Writes(key) && hasRows(s.inner, v.declared[key]) {
			s.Run = flow.NewBatcher(*batching, source.Gate, s.Run).Run
		} else {
			s.Run = source.Gate.Limit(s.Run)
		}
	}
	return v, nil
}

func batchingFor(ctx context.Context, folder string, common *config.Batching) (*config.Batching, error) {
	if common == nil || !common.PerModel {
		return common, nil
	}
	own, err := config.ReadBatching(ctx, vfs.Join(folder, "batching_params.pbtxt"))
	if status.CodeOf(err) == status.NotFound {
		return common, nil
	}
	return &own.Batching, err
}

// hasRows reports whether a signature's shapes leave it possible that it maps rows to rows.
func hasRows(s *tenon.Signature, def *pb.SignatureDef) bool {
	for _, infos := range []map[string]*pb.TensorInfo{def.GetInputs(), def.GetOutputs()} {
		for _, info := range infos {
			if info.GetName() == "" { // It is sparse or ragged.
				return false
			}
		}
	}
	isFixed := func(spec tenon.Spec) bool { return spec.Shape != nil && (len(spec.Shape) == 0 || spec.Shape[0] >= 0) }
	widthsVary := false
	for _, in := range s.Inputs() {
		if isFixed(in) && (len(in.Shape) > 0 || !in.Optional) {
			return false
		}
		widthsVary = widthsVary || in.Shape == nil || len(in.Shape) > 0 && slices.Contains(in.Shape[1:], dense.Unknown)
	}
	// A width that the inputs' shapes don't explain comes from the values, such as the longest text in the batch.
	return !slices.ContainsFunc(s.Outputs(), func(out tenon.Spec) bool {
		return isFixed(out) || !widthsVary && out.Shape != nil && slices.Contains(out.Shape[1:], dense.Unknown)
	})
}

func newSignature(ctx context.Context, model *tenon.Model, key, method string) *Signature {
	s := &Signature{Key: key, method: method}
	if s.inner, s.fault = model.Signature(ctx, key); s.fault != nil {
		return s
	}
	for _, in := range s.inner.Inputs() {
		shape := dense.Shape(in.Shape)
		if in.Shape == nil {
			shape = dense.AnyShape()
		}
		s.Inputs = append(s.Inputs,
			tensorio.Input{Key: in.Key, DType: dense.DType(in.DType), Shape: shape, Optional: in.Optional})
	}
	for _, out := range s.inner.Outputs() {
		s.Outputs = append(s.Outputs, out.Key)
	}
	s.Run = s.compute
	return s
}

func (s *Signature) compute(ctx context.Context, inputs []*dense.Tensor) ([]*dense.Tensor, error) {
	named := make(tenon.Tensors, len(inputs))
	for i, t := range inputs {
		if t != nil {
			named[s.Inputs[i].Key] = (*tensor.Tensor)(t)
		}
	}
	results, err := s.inner.Run(ctx, named)
	if err != nil {
		return nil, err
	}
	outputs := make([]*dense.Tensor, len(s.Outputs))
	for i, key := range s.Outputs {
		outputs[i] = (*dense.Tensor)(results[key])
	}
	return outputs, nil
}

func (s *Signature) inputKeys() (keys []string) {
	for _, in := range s.Inputs {
		keys = append(keys, in.Key)
	}
	return keys
}

// Predictor returns the signature that a request to predict names, or for "" the default one. An unknown one has the
// given code, in which TensorFlow Serving's two protocols differ.
func (v *Version) Predictor(key string, unknown status.Code) (*Signature, error) {
	s, err := v.signature(key, unknown)
	if err != nil {
		return nil, err
	}
	return s, v.checkMethod(s, predictMethod, classifyMethod, regressMethod)
}

func (v *Version) signature(key string, unknown status.Code) (*Signature, error) {
	key = cmp.Or(key, defaultKey)
	if s := v.signatures[key]; s != nil {
		return s, s.fault
	}
	format := "Serving signature name: %q not found in signature def; the model has %q"
	if unknown == status.FailedPrecondition {
		format = "Serving signature key %q not found. The model has %q"
	}
	return nil, status.Errorf(unknown, format, key, slices.Sorted(maps.Keys(v.signatures)))
}

func (v *Version) checkMethod(s *Signature, methods ...string) error {
	if v.settings.CheckMethods && !slices.Contains(methods, s.method) {
		return invalid("signature %q has the method_name %q; want one of %q", s.Key, s.method, methods)
	}
	return nil
}

// Spec returns the model_spec of a reply.
func (v *Version) Spec(signature string) *spb.ModelSpec {
	number := &spb.ModelSpec_Version{Version: wrapperspb.Int64(v.number)}
	return &spb.ModelSpec{Name: v.name, SignatureName: signature, VersionChoice: number}
}

// Signatures returns the signatures as the model declares them. They must not be modified.
func (v *Version) Signatures() *spb.SignatureDefMap {
	return &spb.SignatureDefMap{SignatureDef: v.declared}
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
