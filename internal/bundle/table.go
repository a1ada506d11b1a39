package bundle

import (
	"encoding/binary"

	"github.com/klauspost/compress/snappy"
)

const (
	tableMagic  = 0xdb4775248b80fb57
	footerSize  = 48
	trailerSize = 5 // A block's compression and checksum.

	plainBlock  = 0
	snappyBlock = 1

	// maxExpansion bounds what a block may grow to, by either of its compressions. Snappy reaches 22, and keys that
	// share prefixes reach the number of records between restarts, which is 16 in TensorFlow.
	maxExpansion = 64
)

// record is a key and value of a table.
type record struct {
	key   string
	value []byte
}

// parseTable returns the records of a LevelDB table, in the order of their keys.
func parseTable(file []byte) ([]record, error) {
	if len(file) < footerSize || binary.LittleEndian.Uint64(file[len(file)-8:]) != tableMagic {
		return nil, corrupt("its %d bytes don't end as a checkpoint's index does; it is cut short or of another kind",
			len(file))
	}
	body, footer := file[:len(file)-footerSize], cursor{rest: file[len(file)-footerSize:]}
	if _, _, err := readBlock(nil, body, &footer, 0); err != nil { // The metaindex, which a bundle leaves empty.
		return nil, err
	}
	handles, _, err := readBlock(nil, body, &footer, 0)
	if err != nil {
		return nil, err
	}
	var records []record
	var end uint64
	for _, handle := range handles {
		if records, end, err = readBlock(records, body, &cursor{rest: handle.value}, end); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// readBlock appends the records of the block that handle points at, which may not begin before start, and returns
// where it ends.
func readBlock(records []record, body []byte, handle *cursor, start uint64) ([]record, uint64, error) {
	offset, size := handle.uvarint(), handle.uvarint()
	file := cursor{rest: body}
	file.take(offset)
	block, trailer := file.take(size), file.take(trailerSize)
	if handle.failed || file.failed || offset < start {
		return nil, 0, corrupt("a block of %d bytes at offset %d is out of place", size, offset)
	}
	if mask(extendChecksum(0, body[offset:offset+size+1])) != binary.LittleEndian.Uint32(trailer[1:]) {
		return nil, 0, corrupt("the block at offset %d doesn't match its checksum", offset)
	}
	block, ok := decompress(block, trailer[0])
	if ok {
		records, ok = appendRecords(records, block)
	}
	if !ok {
		return nil, 0, corrupt("the block at offset %d is malformed", offset)
	}
	return records, offset + size + trailerSize, nil
}

func decompress(block []byte, compression byte) ([]byte, bool) {
	if compression != snappyBlock {
		return block, compression == plainBlock
	}
	if size, err := snappy.DecodedLen(block); err != nil || size/maxExpansion > len(block) {
		return nil, false
	}
	block, err := snappy.Decode(nil, block)
	return block, err == nil
}

func appendRecords(records []record, block []byte) ([]record, bool) {
	if len(block) < 4 {
		return nil, false
	}
	restartBytes := 4 * (uint64(binary.LittleEndian.Uint32(block[len(block)-4:])) + 1)
	if restartBytes > uint64(len(block)) {
		return nil, false
	}
	in := cursor{rest: block[:len(block)-int(restartBytes)]}
	var key []byte
	for keyBytes := 0; len(in.rest) > 0; {
		shared, own, valueSize := in.uvarint(), in.uvarint(), in.uvarint()
		suffix, value := in.take(own), in.take(valueSize)
		if in.failed || shared > uint64(len(key)) {
			return nil, false
		}
		key = append(key[:shared], suffix...)
		keyBytes += len(key)
		if keyBytes/maxExpansion > len(block) || len(records) > 0 && records[len(records)-1].key >= string(key) {
			return nil, false
		}
		records = append(records, record{string(key), value})
	}
	return records, true
}

// cursor consumes bytes. Once it has run out, it has failed and gives zeros.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) uvarint() uint64 {
	value, n := binary.Uvarint(c.rest)
	if n <= 0 {
		*c = cursor{failed: true}
		return 0
	}
	c.rest = c.rest[n:]
	return value
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		*c = cursor{failed: true}
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}
