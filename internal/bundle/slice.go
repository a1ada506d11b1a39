package bundle

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// wholeExtent is the length of an extent that covers its dimension, whatever the size of that is.
const wholeExtent = -1

type extent struct{ start, length int64 }

// slice names a part of a tensor, with an extent for each dimension.
type slice []extent

// parseSpec returns the shape and the slice within it that a spec such as "4 6 0,2:-" gives.
func parseSpec(spec string) (dense.Shape, slice, error) {
	words := strings.Fields(spec)
	ok := len(words) >= 2 && len(words) <= dense.MaxRank+1
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		ok = ok && err == nil && n >= 0
		return n
	}
	var shape dense.Shape
	var part slice
	if ok {
		for _, word := range words[:len(words)-1] {
			shape = append(shape, number(word))
		}
		for text := range strings.SplitSeq(words[len(words)-1], ":") {
			e := extent{0, wholeExtent}
			if text != "-" {
				start, length, _ := strings.Cut(text, ",")
				e = extent{int64(number(start)), int64(number(length))}
			}
			part = append(part, e)
		}
	}
	if !ok {
		return nil, nil, status.Errorf(status.InvalidArgument,
			`want a shape and a slice such as "4 6 0,2:-", got %q`, spec)
	}
	if _, ok := part.within(shape); !ok {
		return nil, nil, status.Errorf(status.InvalidArgument, "the slice in %q doesn't fit the shape %v", spec, shape)
	}
	return shape, part, nil
}

func decodeSlice(p *pb.TensorSliceProto) slice {
	s := make(slice, len(p.GetExtent()))
	for i, e := range p.GetExtent() {
		s[i] = extent{e.GetStart(), wholeExtent}
		if e.GetHasLength() != nil {
			s[i].length = e.GetLength()
		}
	}
	return s
}

func (s slice) encode() *pb.TensorSliceProto {
	p := new(pb.TensorSliceProto)
	for _, e := range s {
		encoded := &pb.TensorSliceProto_Extent{Start: e.start}
		if e.length != wholeExtent {
			encoded.HasLength = &pb.TensorSliceProto_Extent_Length{Length: e.length}
		}
		p.Extent = append(p.Extent, encoded)
	}
	return p
}

// within returns the elements that s names in a tensor of a shape, and false if it doesn't fit.
func (s slice) within(shape dense.Shape) (box, bool) {
	if len(s) != len(shape) {
		return box{}, false
	}
	b := wholeBox(shape.Clone())
	for i, e := range s {
		if e == (extent{0, wholeExtent}) {
			continue
		}
		if e.start < 0 || e.length < 0 || e.length > int64(shape[i])-e.start {
			return box{}, false
		}
		b.start[i], b.size[i] = int(e.start), int(e.length)
	}
	return b, true
}

func isSliceKey(key string) bool { return strings.HasPrefix(key, "\x00") }

// key returns the index key of this slice of the named tensor: zero, the name, the rank and the extents, in an
// encoding whose bytes sort as the values do.
func (s slice) key(name string) string {
	key := []byte{0}
	for _, c := range []byte(name) {
		if key = append(key, c); c == 0 || c == 0xff {
			key = append(key, ^c)
		}
	}
	key = append(key, 0, 1)
	if len(s) == 0 {
		return string(append(key, 0))
	}
	key = append(key, 1, byte(len(s)))
	for _, e := range s {
		key = appendOrdered(appendOrdered(key, e.start), e.length)
	}
	return string(key)
}

// appendOrdered appends n in big-endian two's complement, with as many leading bits flipped as it takes bytes.
func appendOrdered(key []byte, n int64) []byte {
	sign := n >> 63
	size := bits.Len64(uint64(n^sign))/7 + 1
	number := binary.BigEndian.AppendUint64([]byte{byte(sign), byte(sign)}, uint64(n))[10-size:]
	for i := range size {
		number[i/8] ^= 0x80 >> (i % 8)
	}
	return append(key, number...)
}
