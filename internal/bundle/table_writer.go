package bundle

import (
	"encoding/binary"
)

// These are TensorFlow's choices, though a reader takes any.
const (
	blockSize       = 256 << 10
	restartInterval = 16
)

// encodeTable returns the LevelDB table of records that are sorted by key.
func encodeTable(records []record) []byte {
	var file []byte
	var handles []record
	for len(records) > 0 {
		n := 0
		for size := 0; n < len(records) && size < blockSize; n++ {
			size += len(records[n].key) + len(records[n].value)
		}
		var handle []byte
		file, handle = appendBlock(file, encodeBlock(records[:n], restartInterval), plainBlock)
		handles, records = append(handles, record{records[n-1].key, handle}), records[n:]
	}
	return finishTable(file, handles)
}

// finishTable appends what follows the blocks. handles holds each block's place under its last key.
func finishTable(file []byte, handles []record) []byte {
	file, metaindex := appendBlock(file, encodeBlock(nil, 1), plainBlock)
	file, index := appendBlock(file, encodeBlock(handles, 1), plainBlock)
	var footer [footerSize - 8]byte
	copy(footer[copy(footer[:], metaindex):], index)
	return binary.LittleEndian.AppendUint64(append(file, footer[:]...), tableMagic)
}

// appendBlock appends a block with its trailer, and also returns the handle that points at it.
func appendBlock(file, block []byte, compression byte) (extended, handle []byte) {
	start := len(file)
	handle = binary.AppendUvarint(binary.AppendUvarint(nil, uint64(start)), uint64(len(block)))
	file = append(append(file, block...), compression)
	return binary.LittleEndian.AppendUint32(file, mask(extendChecksum(0, file[start:]))), handle
}

// encodeBlock stores each key as what it doesn't share with the one before, starting afresh at every interval.
func encodeBlock(records []record, interval int) []byte {
	var block []byte
	restarts := make([]byte, 4)
	for i, r := range records {
		shared := 0
		if i%interval != 0 {
			last := records[i-1].key
			for shared < min(len(last), len(r.key)) && last[shared] == r.key[shared] {
				shared++
			}
		} else if i > 0 {
			restarts = binary.LittleEndian.AppendUint32(restarts, uint32(len(block)))
		}
		for _, n := range []int{shared, len(r.key) - shared, len(r.value)} {
			block = binary.AppendUvarint(block, uint64(n))
		}
		block = append(append(block, r.key[shared:]...), r.value...)
	}
	return binary.LittleEndian.AppendUint32(append(block, restarts...), uint32(len(restarts)/4))
}
