package nn

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func TestGreedyDecoder(t *testing.T) {
	h := opstest.New(t, Register)
	scores := dense.Of([]float32{0, 1, 0, 5, 0, 0, 0, 2, 0, 0, 0, 6, 0, 0, 3, 9, 0, 0, 0, 4, 0, 9, 0, 0}, 4, 2, 3)
	lengths := dense.Vector[int32](4, 2)
	out := h.Run("CTCGreedyDecoder", ops.Attrs{"merge_repeated": true}, scores, lengths)
	opstest.Equal(t, out[0], dense.Of([]int64{0, 0, 0, 1, 1, 0}, 3, 2))
	opstest.Equal(t, out[1], dense.Vector[int64](1, 1, 0))
	opstest.Equal(t, out[2], dense.Vector[int64](2, 2))
	opstest.Equal(t, out[3], dense.Of([]float32{-10, -11}, 2, 1))
	out = h.Run("CTCGreedyDecoder", ops.Attrs{"blank_index": 0}, scores, lengths)
	opstest.Equal(t, out[1], dense.Vector[int64](1, 1, 2, 1, 2))

	h.Fails(status.FailedPrecondition, "CTCGreedyDecoder", nil, scores, dense.Vector[int32](4, 5))
	h.Fails(status.FailedPrecondition, "CTCGreedyDecoder", nil, scores, dense.Vector[int32](4))
	h.Fails(status.InvalidArgument, "CTCGreedyDecoder", ops.Attrs{"blank_index": 3}, scores, lengths)
}

// labellings sums, for every label sequence, the probabilities of all its alignments with one item's scores.
func labellings(scores *dense.Tensor, merge bool) map[string]float64 {
	steps, classes := scores.Shape()[0], scores.Shape()[2]
	probabilities := as(dense.Float64, scores)
	softmaxFloat64(dense.Data[float64](probabilities), dense.Data[float64](probabilities), classes)
	sums := map[string]float64{}
	for code := range int(math.Pow(float64(classes), float64(steps))) {
		var path []byte
		p := 1.0
		for step := range steps {
			path, p = append(path, byte(code%classes)), p*probabilities.Float(step*classes+code%classes)
			code /= classes
		}
		if merge {
			path = slices.Compact(path)
		}
		sums[string(slices.DeleteFunc(path, func(class byte) bool { return int(class) == classes-1 }))] += p
	}
	return sums
}

func labelTensor(dtype dense.DType, labels string) *dense.Tensor {
	return as(dtype, dense.Vector([]byte(labels)...))
}

func TestWideBeamFindsTheLikeliestLabellings(t *testing.T) {
	const paths = 4
	h, scores := opstest.New(t, Register), random(5, 1, 3)
	sums := labellings(scores, true)
	ranked := slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return cmp.Compare(sums[b], sums[a]) })
	attrs := ops.Attrs{"beam_width": 100, "top_paths": paths, "merge_repeated": false}
	out := h.Run("CTCBeamSearchDecoder", attrs, scores, dense.Vector[int32](5))
	for p, labels := range ranked[:paths] {
		opstest.Equal(t, out[paths+p], labelTensor(dense.Int64, labels))
	}
	opstest.Close(t, out[3*paths], tabulate(func(p int) float64 { return math.Log(sums[ranked[p]]) }, 1, paths), 1e-6)
	h.Fails(status.InvalidArgument, "CTCBeamSearchDecoder", attrs, scores, dense.Vector[int32](0))
}

func TestCTCLoss(t *testing.T) {
	h, scores := opstest.New(t, Register), random(5, 1, 3)
	operands := func(labels string, steps int32) []*dense.Tensor {
		indices := tabulate(func(i int) float64 { return float64(i % 2 * (i / 2)) }, len(labels), 2)
		return []*dense.Tensor{scores, as(dense.Int64, indices), labelTensor(dense.Int32, labels), dense.Vector(steps)}
	}
	for _, merge := range []bool{false, true} {
		attrs := ops.Attrs{"ctc_merge_repeated": merge}
		for _, labels := range []string{"\x01", "\x00\x00", "\x01\x00\x00\x01"} {
			in := operands(labels, 5)
			out := h.Run("CTCLoss", attrs, in...)
			opstest.Close(t, out[0], dense.Vector(float32(-math.Log(labellings(scores, merge)[labels]))), 1e-6)
			checkGradient(t, varying(h, "CTCLoss", attrs, 0, in...), scores, dense.Vector[float32](1), out[1])
		}
	}
	opstest.Equal(t, h.Run("CTCLoss", nil, operands("\x01\x01", 2)...)[0], dense.Vector(float32(math.Inf(1))))
	ignored := h.Run("CTCLoss", ops.Attrs{"ignore_longer_outputs_than_inputs": true}, operands("\x00\x01", 1)...)
	opstest.Equal(t, ignored[1], dense.Like(scores))
	h.Fails(status.InvalidArgument, "CTCLoss", nil, operands("\x00\x01", 1)...)
	h.Fails(status.InvalidArgument, "CTCLoss", nil, operands("\x02\x01", 5)...)
	h.Fails(status.InvalidArgument, "CTCLoss", nil, operands("", 5)...)
}
