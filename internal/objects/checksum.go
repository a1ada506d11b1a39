package objects

import (
	"bytes"
	"crypto/md5"
	"hash/crc32"
	"hash/crc64"
	"math/bits"
	"sync"

	"github.com/tenon-ml/tenon/status"
)

// CRC is a kind of cyclic redundancy check, given by its reversed polynomial.
type CRC uint64

// The kinds that stores keep.
const (
	CRC32     CRC = crc32.IEEE
	CRC32C    CRC = crc32.Castagnoli
	CRC64NVME CRC = 0x9a6c9329ac4bc9b5
)

var nvmeTable = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(uint64(CRC64NVME)) })

// Update returns the sum of some bytes and then data, from that of those bytes. No bytes have the sum 0.
func (c CRC) Update(sum uint64, data []byte) uint64 {
	if c == CRC64NVME {
		return crc64.Update(sum, nvmeTable(), data)
	}
	return uint64(crc32.Update(uint32(sum), crc32.MakeTable(uint32(c)), data))
}

// Join returns the sum of two runs of bytes from the sum of each, and the length of the second.
func (c CRC) Join(first, second uint64, length int64) uint64 {
	// Each byte that follows multiplies a sum by x^8.
	for power := c.one() >> 8; length > 0; length, power = length/2, c.multiply(power, power) {
		if length%2 == 1 {
			first = c.multiply(first, power)
		}
	}
	return first ^ second
}

// one returns the polynomial 1, which is the highest bit.
func (c CRC) one() uint64 { return 1 << (bits.Len64(uint64(c)) - 1) }

func (c CRC) multiply(a, b uint64) (product uint64) {
	for term := c.one(); term != 0; term >>= 1 {
		if a&term != 0 {
			product ^= b
		}
		b = b>>1 ^ b&1*uint64(c)
	}
	return product
}

// Checksum is a store's record of a whole object: a CRC, or else an MD5 digest.
type Checksum struct {
	Kind CRC
	Sum  uint64
	MD5  []byte
}

// matches reports whether a whole object has the checksum, or there is none.
func (c Checksum) matches(data []byte) bool {
	switch {
	case c.Kind != 0:
		return c.Kind.Update(0, data) == c.Sum
	case c.MD5 != nil:
		digest := md5.Sum(data)
		return bytes.Equal(digest[:], c.MD5)
	}
	return true
}

// Damaged returns the error for data that doesn't match its checksum.
func Damaged() error {
	return status.Errorf(status.DataLoss, "the data was damaged on the way, and doesn't match its checksum; try again")
}

// tally checks an object whose ranges arrive in any order, since a store has no checksum of a range.
type tally struct {
	mu      sync.Mutex
	ranges  map[int64]summed // By offset.
	start   summed           // The ranges that follow each other from offset 0.
	damaged bool
}

type summed struct {
	length int64
	sum    uint64
}

// add fails from the range on that shows the object to be damaged, which is usually the last to arrive.
func (t *tally) add(object Object, data []byte, offset int64) error {
	kind := object.Checksum.Kind
	if kind == 0 {
		return nil
	}
	arrived := summed{int64(len(data)), kind.Update(0, data)}
	t.mu.Lock()
	defer t.mu.Unlock()
	if before := t.ranges[offset]; before.length == arrived.length && before != arrived {
		t.damaged = true
	}
	t.ranges[offset] = arrived
	for next := t.ranges[t.start.length]; next.length > 0; next = t.ranges[t.start.length] {
		t.start = summed{t.start.length + next.length, kind.Join(t.start.sum, next.sum, next.length)}
	}
	if t.damaged || t.start.length == object.Size && t.start.sum != object.Checksum.Sum {
		return Damaged()
	}
	return nil
}
