package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/conv"
	"github.com/tenon-ml/tenon/internal/ops"
)

const (
	// sliceFloats is the size that the largest tensor of a slice aims for, so that the last cache holds a few.
	sliceFloats = 1 << 20
	// leastSlicedPixels is how large an image must be to pay for reading the weights by itself.
	leastSlicedPixels = 512
)

// sliceBatches takes a few images at a time through consecutive layers whose results would not stay in the cache.
func sliceBatches(r *rewriter, block []*ir.Node) []*ir.Node {
	rewritten := make([]*ir.Node, 0, len(block))
	for len(block) > 0 {
		end := 0
		for end < len(block) && r.treatsImagesAlone(block[end]) && block[end].Guard == block[0].Guard &&
			block[end].In[0].Shape[0] == block[0].In[0].Shape[0] {
			end++
		}
		if n := r.sliced(block[:end]); n != nil {
			rewritten, r.changed = append(rewritten, n), true
		} else {
			end = max(end, 1)
			rewritten = append(rewritten, block[:end]...)
		}
		block = block[end:]
	}
	return rewritten
}

// treatsImagesAlone reports whether n is a layer over several large images, whose kernel takes any part of them.
func (r *rewriter) treatsImagesAlone(n *ir.Node) bool {
	if !isFloat32(n) || n.Aliases != nil || len(n.In) == 0 || len(n.Out) != 1 {
		return false
	}
	in, out := n.In[0].Shape, n.Out[0].Shape
	if in.Rank() != 4 || out.Rank() != 4 || in.Len() <= 0 || out.Len() <= 0 || in[0] < 2 || in[0] != out[0] ||
		in[1]*in[2] < leastSlicedPixels {
		return false
	}
	for i, v := range n.In {
		if isImages := v.Shape.Rank() == 4 && v.Shape.Known() && v.Shape[0] == in[0]; v.Const == nil && !isImages ||
			v.Const != nil && (i == 0 || v.Shape.Len() >= out.Len()) {
			return false
		}
	}
	switch n.Op {
	case "MaxPool", "AvgPool", "Bottleneck", "ScaleShift", "Relu", "Relu6":
		return true
	case "ConcatV2":
		return !slices.ContainsFunc(n.In[:len(n.In)-1], func(v *ir.Value) bool { return v.Const != nil })
	}
	return r.convolutionOf(n) != nil
}

// sliced returns the node that does the work of some layers slice by slice, or nil if that gains nothing. Its last
// output is the memory of what passes between them.
func (r *rewriter) sliced(layers []*ir.Node) *ir.Node {
	if len(layers) < 2 {
		return nil
	}
	s := slicer{batch: layers[0].In[0].Shape[0], places: map[*ir.Value]conv.Place{}}
	reads, largest := map[*ir.Value]int{}, 0
	for _, n := range layers {
		for _, v := range n.In {
			reads[v]++
		}
	}
	var results []*ir.Value
	for _, n := range layers {
		if v := n.Out[0]; reads[v] < r.uses[v.ID] {
			results = append(results, v)
		} else {
			largest = max(largest, v.Shape.Len())
		}
	}
	if largest <= 2*sliceFloats {
		return nil
	}
	for s.images = max(sliceFloats/(largest/s.batch), 1); s.batch%s.images != 0; {
		s.images--
	}
	stages := s.stages(layers, results, reads)
	results = append(results, r.newFloats(dense.Shape{s.spareFloats}))
	shapes := make([]dense.Shape, len(results))
	for i, v := range results {
		shapes[i] = v.Shape
	}
	n := makeNode(layers[0], "SlicedBatch", conv.Sliced(stages, s.batch/s.images, shapes), results[0], s.inputs...)
	n.Fuses = layers
	addOutputs(n, results[1:]...)
	return n
}

// slicer finds the places of the tensors of one slice.
type slicer struct {
	batch, images int
	places        map[*ir.Value]conv.Place
	inputs        []*ir.Value
	free          []conv.Place // In the last output.
	spareFloats   int
}

// stages uses up reads, which says how often the layers read each value.
func (s *slicer) stages(layers []*ir.Node, results []*ir.Value, reads map[*ir.Value]int) []conv.Stage {
	stages := make([]conv.Stage, len(layers))
	for i, n := range layers {
		out := s.whole(n.Out[0], slices.Index(results, n.Out[0]))
		if out.Output = true; out.Index < 0 {
			out.Index, out.Start, out.Step = len(results), s.take(out.Step), 0
		}
		stages[i], s.places[n.Out[0]] = conv.Stage{Kernel: n.Kernel, Out: out}, out
		for _, v := range n.In {
			place := s.place(v)
			stages[i].In = append(stages[i].In, place)
			if reads[v]--; reads[v] == 0 && place.Output && place.Index == len(results) {
				s.free = append(s.free, place)
			}
		}
	}
	return stages
}

// whole returns the place of a slice in a tensor that has all the images.
func (s *slicer) whole(v *ir.Value, index int) conv.Place {
	shape := v.Shape.Clone()
	shape[0] = s.images
	return conv.Place{Info: ops.Info{DType: v.DType, Shape: shape}, Index: index, Step: shape.Len()}
}

func (s *slicer) place(v *ir.Value) conv.Place {
	if v.Const != nil {
		return conv.Place{Info: v.Info}
	}
	if _, ok := s.places[v]; !ok {
		s.places[v], s.inputs = s.whole(v, len(s.inputs)), append(s.inputs, v)
	}
	return s.places[v]
}

// take returns the start of some spare floats: those of the latest dead tensor of that size, if there is one.
func (s *slicer) take(floats int) int {
	for i, place := range slices.Backward(s.free) {
		if place.Shape.Len() == floats {
			s.free = slices.Delete(s.free, i, i+1)
			return place.Start
		}
	}
	const line = dense.Alignment / 4
	start := s.spareFloats
	s.spareFloats += (floats + line - 1) / line * line
	return start
}
