// Package philox is the Philox4x32-10 generator of Salmon et al. (2011), seeded and read as TensorFlow does.
package philox

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"sync"
)

// Stream is a place in a sequence of 128-bit blocks. Any block can be reached at once.
type Stream struct {
	Key       uint64
	Low, High uint64 // The counter.
}

// Next returns a block and moves past it.
func (s *Stream) Next() [4]uint32 {
	a, b, c, d := uint32(s.Low), uint32(s.Low>>32), uint32(s.High), uint32(s.High>>32)
	k0, k1 := uint32(s.Key), uint32(s.Key>>32)
	for range 10 {
		p, q := uint64(a)*0xD2511F53, uint64(c)*0xCD9E8D57
		a, b, c, d = uint32(q>>32)^b^k0, uint32(q), uint32(p>>32)^d^k1, uint32(p)
		k0, k1 = k0+0x9E3779B9, k1+0xBB67AE85
	}
	*s = s.Skipped(1)
	return [4]uint32{a, b, c, d}
}

// Skipped returns the stream some blocks further on.
func (s Stream) Skipped(blocks uint64) Stream {
	low, carry := bits.Add64(s.Low, blocks, 0)
	return Stream{s.Key, low, s.High + carry}
}

// Scrambled returns the stream of a stateless op's seed. Seeds that are close give unrelated streams.
func Scrambled(seed0, seed1 uint64) Stream {
	mixer := Stream{Key: 0x02461e29_3ec8f720, Low: seed0, High: seed1}
	mix := mixer.Next()
	return Stream{Key: Uint64(mix[0], mix[1]), High: Uint64(mix[2], mix[3])}
}

// Shared is the stream of a stateful op, which hands out a part to each run. It is safe for concurrent use.
type Shared struct {
	mu     sync.Mutex
	stream Stream
}

// NewShared returns the stream of the attributes seed and seed2. If both are 0 it is unpredictable.
func NewShared(seed, seed2 uint64) *Shared {
	if seed == 0 && seed2 == 0 {
		seed, seed2 = rand.Uint64(), rand.Uint64()
	}
	return &Shared{stream: Stream{Key: seed, High: seed2}}
}

// Reserve returns a stream whose first blocks nobody else is given.
func (s *Shared) Reserve(blocks uint64) Stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	stream := s.stream
	s.stream = stream.Skipped(blocks)
	return stream
}

// Words reads a stream 32 bits at a time.
type Words struct {
	Stream Stream
	block  [4]uint32
	read   uint
}

// Next returns the next word.
func (w *Words) Next() uint32 {
	at := w.read % 4
	if at == 0 {
		w.block = w.Stream.Next()
	}
	w.read++
	return w.block[at]
}

// Uint64 joins two words, the low one first.
func Uint64(low, high uint32) uint64 { return uint64(high)<<32 | uint64(low) }

// Float32 maps a word to [0, 1).
func Float32(word uint32) float32 { return math.Float32frombits(0x3f800000|word&(1<<23-1)) - 1 }

// Float64 maps two words to [0, 1).
func Float64(first, second uint32) float64 {
	return math.Float64frombits(0x3ff<<52|Uint64(second, first)&(1<<52-1)) - 1
}
