// Package fingerprint has the hash functions whose values TensorFlow's models depend on.
package fingerprint

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/dgryski/go-farm"
)

const murmurMultiplier = 0xc6a4a7935bd1e995

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// String returns FarmHash's Fingerprint64 of s.
func String(s string) uint64 { return farm.Fingerprint64(bytesOf(s)) }

// Bytes returns FarmHash's Fingerprint64 of b.
func Bytes(b []byte) uint64 { return farm.Fingerprint64(b) }

// Cat joins two fingerprints, as TensorFlow's FingerprintCat64 does.
func Cat(first, second uint64) uint64 {
	h := first ^ murmurMultiplier ^ shiftMix(second*murmurMultiplier)*murmurMultiplier
	return shiftMix(shiftMix(h*murmurMultiplier) * murmurMultiplier)
}

func shiftMix(x uint64) uint64 { return x ^ x>>47 }

// Murmur returns TensorFlow's Hash64 of s, which is MurmurHash64A with a fixed seed.
func Murmur(s string) uint64 {
	const seed = 0xDECAFCAFFE
	b := bytesOf(s)
	h := seed ^ uint64(len(b))*murmurMultiplier
	for ; len(b) >= 8; b = b[8:] {
		h = (h ^ shiftMix(binary.LittleEndian.Uint64(b)*murmurMultiplier)*murmurMultiplier) * murmurMultiplier
	}
	if len(b) > 0 {
		h = (h ^ partialWord(b)) * murmurMultiplier
	}
	return shiftMix(shiftMix(h) * murmurMultiplier)
}

// partialWord reads fewer than 8 bytes as a little-endian number.
func partialWord(b []byte) (word uint64) {
	for i, c := range b {
		word |= uint64(c) << (8 * i)
	}
	return word
}

// Keyed returns the SipHash-2-4 of s, which is TensorFlow's StrongKeyedHash.
func Keyed(key [2]uint64, s string) uint64 {
	state := sip{
		key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
		key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573,
	}
	b := bytesOf(s)
	for ; len(b) >= 8; b = b[8:] {
		state = state.absorb(binary.LittleEndian.Uint64(b))
	}
	state = state.absorb(partialWord(b) | uint64(len(s))<<56)
	state.c ^= 0xff
	state = state.rounds(4)
	return state.a ^ state.b ^ state.c ^ state.d
}

type sip struct{ a, b, c, d uint64 }

func (s sip) absorb(word uint64) sip {
	s.d ^= word
	s = s.rounds(2)
	s.a ^= word
	return s
}

func (s sip) rounds(n int) sip {
	for range n {
		s.a, s.c = s.a+s.b, s.c+s.d
		s.b, s.d = bits.RotateLeft64(s.b, 13)^s.a, bits.RotateLeft64(s.d, 16)^s.c
		s.a, s.c = bits.RotateLeft64(s.a, 32)+s.d, s.c+s.b
		s.b, s.d = bits.RotateLeft64(s.b, 17)^s.c, bits.RotateLeft64(s.d, 21)^s.a
		s.c = bits.RotateLeft64(s.c, 32)
	}
	return s
}
