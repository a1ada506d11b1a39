// Package savedmodel finds and reads what a user gives as a model: a SavedModel or a GraphDef, binary or text.
// It also writes traced functions as a SavedModel.
//
// It runs nothing. It decodes the main graph at once and each function when it is asked for, and learns from the
// restore op and the object graph which tensor of the checkpoint belongs in which variable.
package savedmodel

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
)

// Model is one graph of a model, with all that is needed to make it ready to run. Paths are within the file system
// that it was read from.
//
// Its messages and those of its functions must not be modified: nodes share equal attribute values, and the content
// of tensors refers to the bytes of the file.
type Model struct {
	// File is the file that holds the graph, and Dir is its folder. Both are empty for a model read from bytes.
	File, Dir string
	// Version is the name of the folder that was chosen, if the parent of version folders was given.
	Version string
	// TensorFlowVersion is the release that wrote a SavedModel, if it says so.
	TensorFlowVersion string

	// Graph has the main graph's nodes and versions. Its library is left to Function.
	Graph *pb.GraphDef
	// MetaGraph is a SavedModel's encoded MetaGraphDef.
	MetaGraph []byte
	// Frozen tells a bare GraphDef, which has none of the fields below but has Endpoints, from a SavedModel.
	Frozen bool

	// Tags are those of this graph, and TagSets those of every graph in the file.
	Tags    []string
	TagSets [][]string
	// Signatures are those that a user may call, by key.
	Signatures map[string]*Signature
	// SignatureDefs are all the signatures as the file has them, those that keep house included.
	SignatureDefs map[string]*pb.SignatureDef
	// InitOps names the nodes to run once, with the assets fed, after the checkpoint has been restored.
	InitOps []string
	// Assets maps the name of a tensor to the path that it must be fed. The value in the graph is stale.
	Assets map[string]string

	// Checkpoint is the prefix of the bundle of variables, or empty if the model restores nothing. Its files may yet
	// be missing.
	Checkpoint string
	// Saver is nil if the graph has none.
	Saver *Saver
	// VariableKeys tells where the value of each variable is stored, by the name of its node in the main graph.
	// A variable that is absent starts uninitialised. Keras 3 leaves many such, which nothing reads.
	VariableKeys map[string]Source
	// Tables lists the mutable tables whose content is in the checkpoint.
	Tables []Table
	// Untraced is empty if VariableKeys and Tables say all that the restore op does. Otherwise it tells what was not
	// understood, and the restore op must be run as well.
	Untraced string

	library   *library
	objects   []byte   // The encoded SavedObjectGraph.
	trainable [][]byte // The encoded VariableDefs of TensorFlow 1's trainable variables.
	globals   [][]byte // And of all its variables.
}

// Signature is a way to call a model. Inputs and Outputs are sorted by key.
//
// A sparse or composite tensor with the key K is given as its components:
//
//	sparse:    K.indices, K.values, K.dense_shape
//	ragged:    K.values, K.row_splits, and for inner ragged dimensions K.row_splits_1, K.row_splits_2, ...
//	any other: K.0, K.1, ...
type Signature struct {
	Inputs, Outputs []Tensor
	// Method is such as "tensorflow/serving/predict".
	Method string
}

// Tensor is an input or output of a signature.
type Tensor struct {
	Key string
	// Name is the tensor in the main graph, always in the form "node:index".
	Name string
	// DType is never a reference type. It is Invalid if the model doesn't say.
	DType dense.DType
	Shape dense.Shape
	// Default is the value to feed if the caller gives none, or nil.
	Default *dense.Tensor
	// Optional tells that the caller may leave an input out: it has a Default, or the graph has one for it.
	Optional bool
}

// Saver names what saves and restores a graph's state. Feed FilenameTensor a checkpoint's prefix, and then run
// RestoreOp or fetch SaveTensor.
type Saver struct {
	FilenameTensor, RestoreOp, SaveTensor string
}

// Source is a tensor of the checkpoint, in the terms of bundle.Reader.ReadSlice.
type Source struct {
	Key string
	// Slice is empty for the whole tensor.
	Slice string
}

// Table is a mutable table that starts with the content that LookupTableImportV2 would give it.
type Table struct {
	// Node is the name of the table's node in the main graph.
	Node         string
	Keys, Values Source
}
