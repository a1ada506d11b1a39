package main

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

const defaultKey = "serving_default"

// summary is what inspect tells of a model. Its JSON form is documented in docs/command.md.
type summary struct {
	Path              string             `json:"path"`
	Format            string             `json:"format"`
	Version           string             `json:"version,omitempty"`
	TensorFlowVersion string             `json:"tensorflow_version,omitempty"`
	Tags              []string           `json:"tags"`
	TagSets           [][]string         `json:"tag_sets"`
	Signatures        []signatureSummary `json:"signatures"`
	Variables         []variableSummary  `json:"variables"`
	Assets            []string           `json:"assets"`
	MissingOps        []missingOp        `json:"missing_ops"`
	// Faults tell what else would fail a load.
	Faults []string `json:"faults"`
}

type signatureSummary struct {
	Key        string          `json:"key"`
	Method     string          `json:"method,omitempty"`
	Inputs     []tensorSummary `json:"inputs"`
	Outputs    []tensorSummary `json:"outputs"`
	Ops        map[string]int  `json:"ops"`
	MissingOps []string        `json:"missing_ops"`

	graph *ir.Graph // Nil if the import failed.
	fault error
}

type tensorSummary struct {
	Key      string      `json:"key"`
	Name     string      `json:"name"`
	DType    string      `json:"dtype"`
	Shape    shapeOrNull `json:"shape"`
	Optional bool        `json:"optional,omitempty"`
}

type variableSummary struct {
	Name  string      `json:"name"`
	DType string      `json:"dtype"`
	Shape shapeOrNull `json:"shape"`
	Bytes int         `json:"bytes"`
	Used  bool        `json:"used"`
}

type missingOp struct {
	Op     string `json:"op"`
	Origin string `json:"origin,omitempty"`
}

// shapeOrNull is nil for an unknown rank.
type shapeOrNull []int

func newShape(shape dense.Shape) shapeOrNull {
	if !shape.HasRank() {
		return nil
	}
	return append(shapeOrNull{}, shape...)
}

func (s shapeOrNull) String() string {
	if s == nil {
		return dense.AnyShape().String()
	}
	return dense.Shape(s).String()
}

func readModel(ctx context.Context, path string, tags []string) (*savedmodel.Model, error) {
	if path == "" {
		return nil, status.Errorf(status.InvalidArgument, "the model's path is empty")
	}
	return savedmodel.Read(sandbox.Host{Context: ctx}, vfs.Join(filepath.ToSlash(path)), tags)
}

// summarise describes the signature with this key, or all of them if it is empty.
func summarise(ctx context.Context, path string, tags []string, only string) (*summary, error) {
	model, err := readModel(ctx, path, tags)
	if err != nil {
		return nil, err
	}
	s := &summary{
		Path: path, Format: "SavedModel", Version: model.Version, TensorFlowVersion: model.TensorFlowVersion,
		Tags: notNil(model.Tags), TagSets: notNil(model.TagSets), Signatures: []signatureSummary{},
		Variables: []variableSummary{}, Assets: []string{}, MissingOps: []missingOp{}, Faults: []string{},
	}
	signatures := model.Signatures
	if model.Frozen {
		s.Format, signatures = "GraphDef", map[string]*savedmodel.Signature{defaultKey: model.Endpoints()}
	}
	keys := slices.Sorted(maps.Keys(signatures))
	if only != "" && signatures[only] == nil {
		return nil, status.Errorf(status.NotFound, "there is no signature %q; the model has %q", only,
			keys)
	} else if only != "" {
		keys = []string{only}
	}
	source, err := model.NewSource(kernels.Registry())
	if err != nil {
		return nil, err
	}
	assets := map[string]*dense.Tensor{}
	for name, file := range model.Assets {
		assets[name], s.Assets = dense.Scalar(file), append(s.Assets, strings.TrimPrefix(file, model.Dir+"/"))
	}
	setUp, err := source.Import(ctx, ir.Request{Fixed: assets, Targets: model.InitOps})
	missingAtLoad := s.check("the model's initialiser", setUp, err)
	missing := slices.Clone(missingAtLoad)
	for _, key := range keys {
		def := *signatures[key]
		def.Inputs, def.Outputs = model.Corrected(source, def.Inputs), model.Corrected(source, def.Outputs)
		signature := newSignatureSummary(ctx, source, key, &def, assets)
		needed := s.check(signature.title(), signature.graph, signature.fault)
		signature.MissingOps = sortedSet(slices.Concat(needed, missingAtLoad))
		s.Signatures, missing = append(s.Signatures, signature), append(missing, needed...)
	}
	if err := ctx.Err(); err != nil {
		return nil, err // It is no fault of the model's.
	}
	for _, op := range sortedSet(missing) {
		s.MissingOps = append(s.MissingOps, missingOp{op, kernels.Origin(op)})
	}
	s.Assets = sortedSet(s.Assets)
	if err := s.addVariables(ctx, model); err != nil {
		s.Faults = append(s.Faults, err.Error())
	}
	return s, nil
}

// check records the fault of an import, unless that is a missing op, and returns the missing ops.
func (s *summary) check(what string, graph *ir.Graph, err error) (missing []string) {
	if err == nil {
		if missing = graph.Missing(); len(missing) == 0 {
			err = graph.Fault()
		}
	}
	if err != nil {
		s.Faults = append(s.Faults, status.Annotate(err, "%s", what).Error())
	}
	return missing
}

func newSignatureSummary(
	ctx context.Context, source *ir.Source, key string, def *savedmodel.Signature, assets map[string]*dense.Tensor,
) signatureSummary {
	s := signatureSummary{
		Key: key, Method: def.Method, Inputs: summariseTensors(def.Inputs), Outputs: summariseTensors(def.Outputs),
		Ops: map[string]int{},
	}
	request := ir.Request{Fixed: assets}
	for _, input := range def.Inputs {
		request.Feeds = append(request.Feeds, input.Name)
	}
	for _, output := range def.Outputs {
		request.Fetches = append(request.Fetches, output.Name)
	}
	if s.graph, s.fault = source.Import(ctx, request); s.fault == nil {
		for node := range s.graph.All() {
			if _, known := catalog.Lookup(node.Op); known || node.Missing { // The import adds steps of its own.
				s.Ops[node.Op]++
			}
		}
	}
	return s
}

func (s *signatureSummary) title() string {
	return "signature " + s.Key
}

func summariseTensors(tensors []savedmodel.Tensor) []tensorSummary {
	summaries := make([]tensorSummary, len(tensors))
	for i, t := range tensors {
		summaries[i] = tensorSummary{t.Key, t.Name, t.DType.String(), newShape(t.Shape), t.Optional}
		if t.DType == dense.Invalid {
			summaries[i].DType = "unknown"
		}
	}
	return summaries
}

// addVariables reads the checkpoint's index, but none of its values.
func (s *summary) addVariables(ctx context.Context, model *savedmodel.Model) error {
	if model.Checkpoint == "" || len(model.VariableKeys) == 0 {
		return nil
	}
	checkpoint, err := bundle.Open(sandbox.Host{Context: ctx}, model.Checkpoint)
	if err != nil {
		return err
	}
	defer func() { _ = checkpoint.Close() }() // Nothing was written.
	used := map[string]bool{}
	for _, signature := range s.Signatures {
		if signature.graph != nil {
			for node := range signature.graph.All() {
				used[node.Name] = true
			}
		}
	}
	for _, node := range model.Graph.GetNode() {
		source, stored := model.VariableKeys[node.GetName()]
		if !stored {
			continue
		}
		entry, err := checkpoint.Entry(source.Key)
		if err != nil {
			return err
		}
		if part, err := wire.DecodeShape(node.GetAttr()["shape"].GetShape()); source.Slice != "" && err == nil {
			entry.Shape = part
		}
		s.Variables = append(s.Variables, variableSummary{
			node.GetName(), entry.DType.String(), newShape(entry.Shape),
			max(dense.MulSizes(entry.Shape.Len(), entry.DType.Size()), 0), used[node.GetName()],
		})
	}
	return nil
}

// defaultSignature returns serving_default, or the only signature.
func (s *summary) defaultSignature() (*signatureSummary, error) {
	keys := make([]string, len(s.Signatures))
	for i := range s.Signatures {
		if keys[i] = s.Signatures[i].Key; keys[i] == defaultKey || len(keys) == 1 {
			return &s.Signatures[i], nil
		}
	}
	return nil, status.Errorf(status.InvalidArgument, "say with --signature which to draw; the model has %q", keys)
}

func sortedSet(names []string) []string {
	return notNil(slices.Compact(slices.Sorted(slices.Values(names))))
}

// notNil makes an empty list [] in JSON, and not null.
func notNil[T any](list []T) []T { return append([]T{}, list...) }
