package main

// #include "tenon.h"
import "C"

import (
	"context"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

type checkpointReader struct {
	*checkpoint.Reader
	entries []checkpoint.Entry
	keys    *C.TF_StringStream
}

// storedEntry returns nil for an absent key.
func storedEntry(reader *C.TF_CheckpointReader, key *C.const_char) *checkpoint.Entry {
	entries := valueOf[*checkpointReader](reader).entries
	i, found := slices.BinarySearchFunc(entries, goString(key), func(e checkpoint.Entry, key string) int {
		return strings.Compare(e.Key, key)
	})
	if !found {
		return nil
	}
	return &entries[i]
}

//export TF_NewCheckpointReader
func TF_NewCheckpointReader(prefix *C.const_char, s *C.TF_Status) *C.TF_CheckpointReader {
	return produce(s, func() (*C.TF_CheckpointReader, error) {
		opened, err := checkpoint.Open(context.Background(), goString(prefix))
		if err != nil {
			return nil, err
		}
		r := &checkpointReader{Reader: opened, entries: opened.Entries()}
		keys := make([]string, len(r.entries))
		for i, entry := range r.entries {
			keys[i] = entry.Key
		}
		r.keys = newStringStream(keys...)
		return newObject[C.TF_CheckpointReader](r), nil
	})
}

//export TF_DeleteCheckpointReader
func TF_DeleteCheckpointReader(reader *C.TF_CheckpointReader) {
	defer guard(nil)
	if r, ok := deleteObject(reader).(*checkpointReader); ok {
		C.TF_StringStreamDone(r.keys)
		_ = r.Close() // It was only read.
	}
}

//export TF_CheckpointReaderSize
func TF_CheckpointReaderSize(reader *C.TF_CheckpointReader) C.int {
	defer guard(nil)
	return C.int(len(valueOf[*checkpointReader](reader).entries))
}

//export TF_CheckpointReaderGetVariable
func TF_CheckpointReaderGetVariable(reader *C.TF_CheckpointReader, index C.int) *C.const_char {
	defer guard(nil)
	keys := valueOf[*checkpointReader](reader).keys
	if index < 0 || C.size_t(index) >= keys.count {
		return nil
	}
	return sliceOf(keys.texts, keys.count)[index]
}

//export TF_CheckpointReaderHasTensor
func TF_CheckpointReaderHasTensor(reader *C.TF_CheckpointReader, key *C.const_char) C.int {
	defer guard(nil)
	return C.int(cBool(storedEntry(reader, key) != nil))
}

//export TF_CheckpointReaderGetVariableDataType
func TF_CheckpointReaderGetVariableDataType(reader *C.TF_CheckpointReader, key *C.const_char) C.TF_DataType {
	defer guard(nil)
	if entry := storedEntry(reader, key); entry != nil {
		return C.TF_DataType(entry.DType)
	}
	return 0
}

//export TF_CheckpointReaderGetVariableNumDims
func TF_CheckpointReaderGetVariableNumDims(reader *C.TF_CheckpointReader, key *C.const_char) C.int {
	defer guard(nil)
	if entry := storedEntry(reader, key); entry != nil {
		return C.int(len(entry.Shape))
	}
	return -1
}

//export TF_CheckpointReaderGetVariableShape
func TF_CheckpointReaderGetVariableShape(
	reader *C.TF_CheckpointReader, key *C.const_char, dims *C.int64_t, rank C.int, s *C.TF_Status,
) {
	run(s, func() error {
		entry := storedEntry(reader, key)
		switch {
		case entry == nil:
			return status.Errorf(status.NotFound, "the checkpoint has no tensor %q", goString(key))
		case len(entry.Shape) != int(rank):
			return invalidf("%q has the shape %v, and there is room for %d sizes", entry.Key, entry.Shape, rank)
		}
		for i, size := range entry.Shape {
			sliceOf(dims, rank)[i] = C.int64_t(size)
		}
		return nil
	})
}

//export TF_CheckpointReaderGetTensor
func TF_CheckpointReaderGetTensor(reader *C.TF_CheckpointReader, key *C.const_char, s *C.TF_Status) *C.TF_Tensor {
	return produce(s, func() (*C.TF_Tensor, error) {
		t, err := valueOf[*checkpointReader](reader).Read(goString(key))
		if err != nil {
			return nil, err
		}
		return newTensor((*dense.Tensor)(t))
	})
}
