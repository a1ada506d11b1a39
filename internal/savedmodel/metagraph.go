package savedmodel

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

const (
	defaultTag = "serve"

	initOpSignature  = "__saved_model_init_op"
	trainOpSignature = "__saved_model_train_op"

	mainOpCollection     = "saved_model_main_op"
	legacyInitCollection = "legacy_init_op"
	assetsCollection     = "saved_model_assets"
	trainableCollection  = "trainable_variables"
)

// metaGraph is a MetaGraphDef whose large parts are still encoded.
type metaGraph struct {
	*pb.MetaGraphDef
	whole, graph, objects []byte
}

func splitSavedModel(file []byte) ([]*metaGraph, error) {
	var graphs []*metaGraph
	err := eachField(file, func(f field) error {
		if !f.holds(savedModelMetaGraphs) {
			return nil
		}
		g := &metaGraph{MetaGraphDef: &pb.MetaGraphDef{MetaInfoDef: new(pb.MetaGraphDef_MetaInfoDef)}}
		g.whole, graphs = f.payload, append(graphs, g)
		return eachField(f.payload, g.add)
	})
	return graphs, err
}

func (g *metaGraph) add(f field) error {
	switch {
	case f.holds(metaGraphGraph):
		g.graph = joined(g.graph, f.payload)
	case f.holds(metaGraphObjects):
		g.objects = joined(g.objects, f.payload)
	case f.holds(metaGraphInfo):
		return eachField(f.payload, func(f field) error {
			if !f.holds(metaInfoOps) {
				return merge(g.MetaInfoDef, f.whole)
			}
			return nil // The catalogue has the signatures of ops.
		})
	default:
		return merge(g.MetaGraphDef, f.whole)
	}
	return nil
}

// chooseGraph returns the position of the set that has just these tags.
func chooseGraph(sets [][]string, tags []string) (int, error) {
	asSet := func(tags []string) []string { return slices.Compact(slices.Sorted(slices.Values(tags))) }
	find := func(tags ...string) int {
		return slices.IndexFunc(sets, func(set []string) bool { return slices.Equal(asSet(set), asSet(tags)) })
	}
	if len(tags) == 0 {
		if len(sets) == 1 {
			return 0, nil
		}
		if find(defaultTag) >= 0 || find() < 0 {
			tags = []string{defaultTag}
		}
	}
	if i := find(tags...); i >= 0 {
		return i, nil
	}
	var choices []string
	for _, set := range sets {
		choices = append(choices, fmt.Sprintf("%q", strings.Join(set, ",")))
	}
	return 0, status.Errorf(status.NotFound, "no graph has the tags %q; choose from %s",
		strings.Join(tags, ","), strings.Join(choices, ", "))
}

// loadSavedModel fills m from a binary SavedModel, and returns the encoded object graph.
func (m *Model) loadSavedModel(file []byte, tags []string) ([]byte, error) {
	graphs, err := splitSavedModel(file)
	if err != nil {
		return nil, damaged("SavedModel", err)
	}
	if len(graphs) == 0 {
		return nil, status.Errorf(status.DataLoss, "the SavedModel has no graph; it may be cut short")
	}
	for _, g := range graphs {
		m.TagSets = append(m.TagSets, g.GetMetaInfoDef().GetTags())
	}
	chosen, err := chooseGraph(m.TagSets, tags)
	if err != nil {
		return nil, err
	}
	g := graphs[chosen]
	m.Tags, m.TensorFlowVersion = m.TagSets[chosen], g.GetMetaInfoDef().GetTensorflowVersion()
	if m.Graph, m.library, err = newDecoder().graph(g.graph); err != nil {
		return nil, damaged("SavedModel", err)
	}
	if saver := g.GetSaverDef(); saver.GetRestoreOpName() != "" {
		m.Saver = &Saver{
			FilenameTensor: tensorName(saver.GetFilenameTensorName()),
			RestoreOp:      nodeOf(saver.GetRestoreOpName()),
			SaveTensor:     tensorName(saver.GetSaveTensorName()),
		}
	}
	m.InitOps, m.MetaGraph = g.initOps(), g.whole
	m.objects, m.trainable = g.objects, g.GetCollectionDef()[trainableCollection].GetBytesList().GetValue()
	m.globals = g.GetCollectionDef()[variablesCollection].GetBytesList().GetValue()
	if m.Assets, err = g.assets(m.Dir); err != nil {
		return nil, err
	}
	m.SignatureDefs = g.GetSignatureDef()
	m.Signatures, err = decodeSignatures(m.SignatureDefs, m.Graph)
	return g.objects, err
}

func damaged(kind string, err error) error {
	return status.Errorf(status.DataLoss, "the %s is damaged or cut short: %v", kind, err)
}

// initOps returns the nodes of the newest kind of init op that the graph has. TensorFlow ignores the older kinds too.
func (g *metaGraph) initOps() []string {
	var names []string
	if init, ok := g.GetSignatureDef()[initOpSignature].GetOutputs()[initOpSignature]; ok {
		names = []string{init.GetName()}
	} else if main, ok := g.GetCollectionDef()[mainOpCollection]; ok {
		names = main.GetNodeList().GetValue()
	} else if legacy, ok := g.GetCollectionDef()[legacyInitCollection]; ok {
		names = legacy.GetNodeList().GetValue()
	} else if g.GetSaverDef() == nil && !slices.Contains(g.GetMetaInfoDef().GetTags(), defaultTag) {
		// Only for Hub's modules: a graph for serving may leave its tables to a caller, who feeds their initialisers.
		names = g.GetCollectionDef()[tableInitsCollection].GetNodeList().GetValue()
	}
	for i, name := range names {
		names[i] = nodeOf(name)
	}
	return names
}

func (g *metaGraph) assets(dir string) (map[string]string, error) {
	files := g.GetAssetFileDef()
	if len(files) == 0 {
		for _, packed := range g.GetCollectionDef()[assetsCollection].GetAnyList().GetValue() {
			file := new(pb.AssetFileDef)
			if err := proto.Unmarshal(packed.GetValue(), file); err != nil {
				return nil, damaged("list of assets", err)
			}
			files = append(files, file)
		}
	}
	assets := make(map[string]string, len(files))
	for _, file := range files {
		name := location.Join("assets", file.GetFilename())
		if !fs.ValidPath(name) {
			return nil, status.Errorf(status.PermissionDenied, "the asset %q is outside the model's folder",
				file.GetFilename())
		}
		assets[tensorName(file.GetTensorInfo().GetName())] = location.Join(dir, name)
	}
	return assets, nil
}

// nodeOf returns the node in a name such as "node", "node:1" or "^node".
func nodeOf(name string) string {
	node, _, _ := strings.Cut(strings.TrimPrefix(name, "^"), ":")
	return node
}

// tensorName returns a tensor's name with its index.
func tensorName(name string) string {
	if name == "" || strings.Contains(name, ":") {
		return name
	}
	return name + ":0"
}
