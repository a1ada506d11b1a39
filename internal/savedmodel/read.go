package savedmodel

import (
	"io/fs"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Read reads the model at name: a SavedModel's folder or the graph file in it, the parent of version folders, or a
// GraphDef. It goes by content, and the error for anything else says what that is and what to do.
//
// tags choose among a SavedModel's graphs. With none, it takes the only graph, the one tagged "serve", or else
// the one without tags.
func Read(fsys fs.FS, name string, tags []string) (*Model, error) {
	return new(Watch).Read(fsys, name, tags)
}

// Parse is Read for the content of a GraphDef, or of a SavedModel that needs no other file. The model refers to
// data, which must not change afterwards.
func Parse(data []byte, tags []string) (*Model, error) {
	const name = "the data"
	if err := refuseForeign(name, data[:min(len(data), headSize)]); err != nil {
		return nil, err
	}
	return load(new(Model), nil, name, data, tags)
}

func readFile(fsys fs.FS, name, version string, tags []string) (*Model, error) {
	data, err := readGraphFile(fsys, name)
	if err != nil {
		return nil, err
	}
	return load(&Model{File: name, Dir: location.Dir(name), Version: version}, fsys, name, data, tags)
}

// load completes m from the content of the named file. fsys is nil if there are no other files.
func load(m *Model, fsys fs.FS, name string, data []byte, tags []string) (*Model, error) {
	var err error
	f := formatOf(data)
	switch f {
	case unknownFormat:
		return nil, explainUnknown(name, data)
	case onnxModel:
		return nil, refuseONNX(name)
	case metaGraphFile:
		return nil, notAModel(name, "the graph of a checkpoint (a MetaGraphDef)", exportCheckpoint)
	case textSavedModel:
		data, err = textToBinary(data, new(pb.SavedModel))
	case textGraph:
		data, err = textToBinary(data, new(pb.GraphDef))
	case binarySavedModel, binaryGraph:
	}
	switch {
	case err != nil:
		err = damaged("text", err)
	case f == binaryGraph, f == textGraph:
		err = m.loadGraph(data)
	default:
		var objects []byte
		if objects, err = m.loadSavedModel(data, tags); err == nil {
			err = m.loadSideFiles(fsys, objects)
		}
	}
	if err != nil {
		return nil, status.Annotate(err, "%s", name)
	}
	return m, nil
}

func (m *Model) loadGraph(data []byte) (err error) {
	m.Frozen = true
	if m.Graph, m.library, err = newDecoder().graph(data); err != nil {
		return damaged("GraphDef", err)
	}
	return nil
}

func (m *Model) loadSideFiles(fsys fs.FS, objects []byte) error {
	if err := m.bindState(fsys, objects); err != nil {
		return err
	}
	if fsys == nil && len(m.Assets) > 0 {
		return needsFolder("assets")
	}
	// A pointer would pass for a vocabulary of three lines. A missing asset is left to the op that reads it, if any.
	for _, name := range slices.Compact(slices.Sorted(maps.Values(m.Assets))) {
		if err := bundle.RefusePointer(name, peek(fsys, name)); err != nil {
			return err
		}
	}
	return nil
}
