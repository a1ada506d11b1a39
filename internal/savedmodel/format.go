package savedmodel

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
)

// format is a kind of file that holds a graph.
type format int

const (
	unknownFormat format = iota
	binarySavedModel
	textSavedModel
	binaryGraph
	textGraph
	metaGraphFile
	onnxModel
)

// formatOf tells the format from a file's first fields, so that one which is cut short is still recognised.
func formatOf(file []byte) format {
	switch firstField(plainText(file)) {
	case "saved_model_schema_version", "meta_graphs":
		return textSavedModel
	case "node", "library", "versions", "version", "debug_info":
		return textGraph
	case "meta_info_def", "graph_def":
		return metaGraphFile
	}
	number, kind, rest := openField(file)
	switch {
	case number == savedModelSchemaVersion && kind == protowire.VarintType:
		// ONNX begins with a version too, but its own are 3 and above.
		if version, _ := protowire.ConsumeVarint(rest); version > 2 {
			return onnxFormat(file, version)
		}
		return binarySavedModel
	case kind != protowire.BytesType:
		return unknownFormat
	case number == graphNodes && startsAsNode(rest):
		return binaryGraph
	case number == metaGraphInfo && holdsGraph(file):
		return metaGraphFile
	case number == savedModelMetaGraphs && holdsGraph(rest):
		return binarySavedModel
	}
	return unorderedGraphFormat(file)
}

// firstField returns the name that text begins with, after any comments, if that is followed as a field's is.
func firstField(text []byte) string {
	const space = " \t\r\n"
	for text = bytes.TrimLeft(text, space); bytes.HasPrefix(text, []byte("#")); text = bytes.TrimLeft(text, space) {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	end := 0
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	if rest := bytes.TrimLeft(text[end:], space); len(rest) == 0 || !bytes.ContainsAny(rest[:1], ":{<") {
		return ""
	}
	return string(text[:end])
}

// openField returns the number and kind of a message's first field, and all that follows its tag and any length.
func openField(message []byte) (protowire.Number, protowire.Type, []byte) {
	number, kind, n := protowire.ConsumeTag(message)
	if n < 0 {
		return 0, protowire.EndGroupType, nil
	}
	message = message[n:]
	if kind == protowire.BytesType {
		_, n = protowire.ConsumeVarint(message)
		message = message[max(n, 0):]
	}
	return number, kind, message
}

// startsAsNode reports whether a message begins with a name and then the name of an op.
func startsAsNode(message []byte) bool {
	number, _, n := protowire.ConsumeField(message)
	if n < 0 || number != nodeName {
		return false
	}
	number, kind, op := openField(message[n:])
	return number == nodeOp && kind == protowire.BytesType && len(op) > 0 && isWordByte(op[0])
}

// holdsGraph reports whether a message begins as a MetaGraphDef does: with a graph, perhaps after its information.
func holdsGraph(message []byte) bool {
	if number, _, n := protowire.ConsumeField(message); number == metaGraphInfo && n > 0 {
		message = message[n:]
	}
	number, _, graph := openField(message)
	first, _, node := openField(graph)
	return number == metaGraphGraph && first == graphNodes && startsAsNode(node)
}

func onnxFormat(file []byte, version uint64) format {
	const onnxGraph, unreachedVersion = 7, 100
	if graph, _ := payloadOf(file, onnxGraph); graph != nil && version < unreachedVersion {
		return onnxModel
	}
	return unknownFormat
}

// unorderedGraphFormat recognises a whole graph whose writer put something else before the nodes.
func unorderedGraphFormat(file []byte) format {
	if node, err := payloadOf(file, graphNodes); err == nil && startsAsNode(node) {
		return binaryGraph
	}
	return unknownFormat
}
