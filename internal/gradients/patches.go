package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

func addPatches(t table) {
	t.add("ExtractImagePatches ExtractVolumePatches", only(0, patchesGradient))
}

// patchesGradient extracts the same patches from an image of numbered pixels, to learn where each pixel went.
// The numbers start at one, since padding is zero.
func patchesGradient(c *Call, g *eager.Handle) *eager.Handle {
	s, x := c.S, c.In[0]
	axes := len(c.Node.Ints("ksizes")) - 2
	space := headOf(s, tailOf(s, shapeOf(s, x), 1), axes)
	pixels := execute(s, "Prod", space, 0)
	numbered := raw.Reshape(s, raw.Range(s, 1, raw.AddV2(s, pixels, 1), 1), joined(s, []int{1}, space, []int{1}))
	origins := raw.Sub(s, flattened(s, c.sibling(c.Node.Op(), numbered)), 1)
	swap := []int{1, 0, 2}
	copies := raw.Reshape(s, g, vectorOf(s, sizeOf(s, x, 0), sizeOf(s, origins, 0), sizeOf(s, x, -1)))
	sums := raw.UnsortedSegmentSum(s, raw.Transpose(s, copies, swap), origins, pixels)
	return reshapeLike(s, raw.Transpose(s, sums, swap), x)
}
