package bundle

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// box is a block of a tensor's elements.
type box struct {
	start []int
	size  dense.Shape
}

func wholeBox(shape dense.Shape) box { return box{make([]int, len(shape)), shape} }

func (b box) intersect(other box) box {
	both := wholeBox(b.size.Clone())
	for i := range b.size {
		both.start[i] = max(b.start[i], other.start[i])
		both.size[i] = max(0, min(b.start[i]+b.size[i], other.start[i]+other.size[i])-both.start[i])
	}
	return both
}

// offset returns the position among b's elements of the one at a point of the whole tensor.
func (b box) offset(point []int) int {
	offset := 0
	for i, size := range b.size {
		offset = offset*size + point[i] - b.start[i]
	}
	return offset
}

// piece is a box that is stored in one run of bytes.
type piece struct {
	box
	stored *pb.BundleEntryProto
}

// pieces returns the stored pieces that have elements in want, having checked that they give each exactly once.
func (r *Reader) pieces(key string, entry Entry, want box) ([]piece, error) {
	stored := r.index.entries[key]
	if len(stored.GetSlices()) == 0 {
		return []piece{{wholeBox(entry.Shape), stored}}, r.checkStored(stored, entry)
	}
	var pieces []piece
	covered := 0
	for i, p := range stored.GetSlices() {
		next, err := r.slicePiece(key, entry, decodeSlice(p))
		if err != nil {
			return nil, status.Annotate(err, "slice %d", i)
		}
		if n := next.intersect(want).size.Len(); n > 0 {
			pieces, covered = append(pieces, next), dense.AddSizes(covered, n)
		}
	}
	switch {
	case shareBytes(pieces) || shareElements(pieces):
		return nil, corrupt("its slices overlap")
	case covered != want.size.Len():
		return nil, corrupt("its slices hold %d of the %d elements wanted", covered, want.size.Len())
	}
	return pieces, nil
}

func (r *Reader) slicePiece(key string, entry Entry, s slice) (piece, error) {
	b, ok := s.within(entry.Shape)
	if !ok {
		return piece{}, corrupt("it doesn't fit the shape %v", entry.Shape)
	}
	stored, ok := r.index.entries[s.key(key)]
	if !ok || len(stored.GetSlices()) > 0 {
		return piece{}, corrupt("the index doesn't say where it is")
	}
	own, err := describe(stored)
	if err != nil {
		return piece{}, err
	}
	if own.DType != entry.DType || own.Shape.Len() != b.size.Len() {
		return piece{}, corrupt("want %v %v, but %v %v is stored", entry.DType, b.size, own.DType, own.Shape)
	}
	return piece{b, stored}, r.checkStored(stored, own)
}

// shareBytes reports whether two pieces lie in the same bytes, which would let a small file claim a huge tensor.
func shareBytes(pieces []piece) bool {
	slices.SortFunc(pieces, func(a, b piece) int {
		return cmp.Or(cmp.Compare(a.stored.GetShardId(), b.stored.GetShardId()),
			cmp.Compare(a.stored.GetOffset(), b.stored.GetOffset()))
	})
	for i := 1; i < len(pieces); i++ {
		a, b := pieces[i-1].stored, pieces[i].stored
		if a.GetShardId() == b.GetShardId() && a.GetOffset()+a.GetSize() > b.GetOffset() {
			return true
		}
	}
	return false
}

// shareElements reports whether two pieces overlap. It sweeps along a dimension in which they are cut, so that the
// usual partition takes no quadratic time.
func shareElements(pieces []piece) bool {
	if len(pieces) < 2 || len(pieces[0].size) == 0 {
		return len(pieces) > 1
	}
	axis := 0
	for axis < len(pieces[0].size)-1 && pieces[0].start[axis] == pieces[1].start[axis] {
		axis++
	}
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Compare(a.start[axis], b.start[axis]) })
	for i, a := range pieces {
		for _, b := range pieces[i+1:] {
			if b.start[axis] >= a.start[axis]+a.size[axis] {
				break
			}
			if a.intersect(b.box).size.Len() > 0 {
				return true
			}
		}
	}
	return false
}

// assemble returns the elements of want. A piece that is one run of them is read in place.
func (r *Reader) assemble(pieces []piece, dtype dense.DType, want box) (*dense.Tensor, error) {
	t, err := dense.New(dtype, want.size)
	if err != nil || t.Len() == 0 {
		return t, err
	}
	for _, p := range pieces {
		both := p.intersect(want)
		outer, run := runs(both, p.box, want)
		if run == p.size.Len() {
			section := t.Section(want.offset(p.start), p.size)
			if err := r.readInto(&section, p.stored); err != nil {
				return nil, err
			}
			continue
		}
		source, err := r.readWhole(p.stored, Entry{dtype, p.size})
		if err != nil {
			return nil, err
		}
		point := slices.Clone(both.start)
		for range both.size[:outer].Len() {
			dense.Copy(t, want.offset(point), source, p.offset(point), run)
			for i := outer - 1; i >= 0; i-- {
				if point[i]++; point[i] < both.start[i]+both.size[i] {
					break
				}
				point[i] = both.start[i]
			}
		}
	}
	return t, nil
}

// runs divides part into runs that are contiguous in both a and b. It returns how many leading dimensions count the
// runs, and their length.
func runs(part, a, b box) (outer, length int) {
	outer, length = len(part.size), 1
	for outer > 0 {
		outer--
		length *= part.size[outer]
		if part.size[outer] != a.size[outer] || part.size[outer] != b.size[outer] {
			break
		}
	}
	return outer, length
}
