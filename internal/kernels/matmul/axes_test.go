package matmul

import (
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

func TestAttentionNeedsNoCopies(t *testing.T) {
	sizes := map[int]int{'a': 2, 'b': 3, 'c': 5, 'd': 7, 'e': 11}
	for equation, want := range map[string][3]int{
		"abc,cde->abde": {6, 5, 77}, "aecd,abcd->acbe": {3, 7, 11}, "acbe,aecd->abcd": {3, 11, 7},
		"abcd,cde->abe": {6, 35, 11}, "abc,dc->abd": {6, 5, 7},
	} {
		var labels [3][]int
		var shapes [3]dense.Shape
		for i, text := range strings.Split(strings.Replace(equation, "->", ",", 1), ",") {
			labels[i] = term{head: text}.labels(0)
			for _, label := range labels[i] {
				shapes[i] = append(shapes[i], sizes[label])
			}
		}
		p := arrange(axesOf(labels, shapes))
		if got := [3]int{p.rows.size, p.depth.size, p.columns.size}; got != want || p.copies != [3]*rearrangement{} {
			t.Errorf("%s makes products of %v with the copies %v, want %v with none", equation, got, p.copies, want)
		}
	}
}
