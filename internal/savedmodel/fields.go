package savedmodel

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// The numbers of the fields that are picked out of encoded messages.
const (
	savedModelSchemaVersion = 1
	savedModelMetaGraphs    = 2

	metaGraphInfo        = 1
	metaGraphGraph       = 2
	metaGraphCollections = 4
	metaGraphObjects     = 7
	metaInfoOps          = 2

	graphNodes     = 1
	graphLibrary   = 2
	graphDebugInfo = 5

	libraryFunctions  = 1
	functionSignature = 1
	functionNodes     = 3
	opName            = 1

	nodeName   = 1
	nodeOp     = 2
	nodeInputs = 3
	nodeDevice = 4
	nodeAttrs  = 5

	attrTensor    = 8
	tensorContent = 4

	objectGraphNodes     = 1
	objectGraphFunctions = 2
	objectChildren       = 1
	objectSlots          = 3
	objectVariable       = 7
	concreteBoundInputs  = 2

	mapKey   = 1
	mapValue = 2
)

// field is a field of an encoded message.
type field struct {
	number protowire.Number
	kind   protowire.Type
	// whole is its encoding, tag included, and payload what follows the length if it has one.
	whole, payload []byte
}

// holds reports whether f is a string or message with this number.
func (f field) holds(number protowire.Number) bool {
	return f.number == number && f.kind == protowire.BytesType
}

// eachField calls visit for the fields of a message, until one of them is malformed or visit fails.
func eachField(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		var f field
		var tagSize, size int
		if f.number, f.kind, tagSize = protowire.ConsumeTag(message); tagSize < 0 {
			return protowire.ParseError(tagSize)
		}
		if f.kind == protowire.BytesType {
			f.payload, size = protowire.ConsumeBytes(message[tagSize:])
		} else {
			size = protowire.ConsumeFieldValue(f.number, f.kind, message[tagSize:])
		}
		if size < 0 {
			return protowire.ParseError(size)
		}
		f.whole, message = message[:tagSize+size], message[tagSize+size:]
		if err := visit(f); err != nil {
			return err
		}
	}
	return nil
}

// payloadOf returns the last string or message with a number, or nil.
func payloadOf(message []byte, number protowire.Number) (payload []byte, err error) {
	err = eachField(message, func(f field) error {
		if f.holds(number) {
			payload = f.payload
		}
		return nil
	})
	return payload, err
}

// mapEntry returns the key and the value of an entry of a map from strings to messages.
func mapEntry(entry []byte) (key, value []byte, err error) {
	err = eachField(entry, func(f field) error {
		if f.holds(mapKey) {
			key = f.payload
		} else if f.holds(mapValue) {
			value = f.payload
		}
		return nil
	})
	return key, value, err
}

// merge adds encoded fields to a message.
func merge(m proto.Message, fields []byte) error {
	return proto.UnmarshalOptions{Merge: true, AllowPartial: true}.Unmarshal(fields, m)
}

// joined returns the encoding of two messages merged, which is how a message that occurs twice is to be read.
// The first must be nil or a result of joined.
func joined(first, second []byte) []byte {
	if len(first) == 0 {
		return second[:len(second):len(second)]
	}
	return append(first, second...)
}
