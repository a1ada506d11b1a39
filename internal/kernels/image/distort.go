package image

import (
	"image"
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/philox"
)

// distortion draws a random crop that covers enough of some object. With the same seeds it draws TensorFlow's.
type distortion struct {
	aspects, areas []float32 // Ranges of width over height, and of the share of the picture.
	attempts       int
	wholeIfNoBoxes bool
	coverage       float32        // Unless it is an input.
	shared         *philox.Shared // Nil if the seed is an input.
}

func sampleDistortedBox(n *ops.Node) ops.Kernel {
	d := &distortion{
		aspects: n.Floats("aspect_ratio_range"), areas: n.Floats("area_range"), attempts: n.Int("max_attempts"),
		wholeIfNoBoxes: n.Bool("use_image_if_no_bounding_boxes"),
	}
	if len(d.aspects) != 2 || len(d.areas) != 2 || !(slices.Min(d.aspects) > 0 && slices.Min(d.areas) > 0) ||
		slices.Max(d.areas) > 1 || d.attempts <= 0 {
		n.Invalidf("aspect_ratio_range must be two positive numbers, area_range two in (0, 1] and max_attempts "+
			"positive; they are %v, %v and %d", d.aspects, d.areas, d.attempts)
	}
	if len(n.In) == 2 {
		d.coverage = n.Float("min_object_covered")
	}
	state := ops.Pure
	if len(n.In) < 4 {
		state, d.shared = ops.ReadOnly, philox.NewShared(uint64(n.Int("seed")), uint64(n.Int("seed2")))
	}
	return ops.Kernel{AnyRank: true, State: state, Run: d.run, Shape: func(s *ops.Shapes) error {
		s.SetDims(0, 3)
		s.SetDims(1, 3)
		s.SetDims(2, 1, 1, 4)
		for i, shape := range []dense.Shape{{3}, {dense.Unknown, dense.Unknown, 4}, {}, {2}}[:s.NumIn()] {
			if err := s.Need(i, shape...); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (d *distortion) run(c *ops.Call) error {
	size, coverage := image.Pt(c.In[0].Int(1), c.In[0].Int(0)), d.coverage
	if len(c.In) > 2 {
		coverage = floats(c.In[2])[0]
	}
	if min(size.X, size.Y) < 0 || max(size.X, size.Y) >= math.MaxInt32 || !(coverage >= 0) {
		return ops.Invalidf("image_size must fit int32, and neither it nor min_object_covered can be negative; "+
			"they are %v and %v", c.In[0].Ints(), coverage)
	}
	objects, err := d.objects(floats(c.In[1]), size)
	if err != nil {
		return err
	}
	var random philox.Words
	if d.shared != nil {
		random.Stream = d.shared.Reserve(uint64(d.attempts))
	} else {
		random.Stream = philox.Scrambled(uint64(c.In[3].Int(0)), uint64(c.In[3].Int(1)))
	}
	crop := image.Rectangle{Max: size}
	for range d.attempts {
		if err := c.Stopped(); err != nil {
			return err
		}
		drawn, ok := d.draw(size, &random)
		if ok && slices.ContainsFunc(objects, func(object image.Rectangle) bool {
			return areaOf(object) >= 1 && areaOf(drawn.Intersect(object))/areaOf(object) >= coverage
		}) {
			crop = drawn
			break
		}
	}
	for i, x := range []int{crop.Min.Y, crop.Min.X, 0, crop.Dy(), crop.Dx(), -1} {
		c.Out[i/3].SetInt(i%3, x)
	}
	for i, x := range []int{crop.Min.Y, crop.Min.X, crop.Max.Y, crop.Max.X} {
		floats(c.Out[2])[i] = float32(x) / float32([2]int{size.Y, size.X}[i%2])
	}
	return nil
}

func areaOf(r image.Rectangle) float32 { return float32(r.Dx() * r.Dy()) }

// objects returns the boxes in pixels.
func (d *distortion) objects(corners []float32, size image.Point) ([]image.Rectangle, error) {
	if len(corners) == 0 && d.wholeIfNoBoxes {
		return []image.Rectangle{{Max: size}}, nil
	}
	if len(corners) == 0 {
		return nil, ops.Invalidf("bounding_boxes is empty, which needs use_image_if_no_bounding_boxes")
	}
	var objects []image.Rectangle
	for box := range slices.Chunk(corners, 4) {
		if !(slices.Min(box) >= 0 && slices.Max(box) <= 1) {
			return nil, ops.Invalidf("bounding_boxes must lie in [0, 1], and one is %v", box)
		}
		point := func(y, x float32) image.Point { return image.Pt(int(x*float32(size.X)), int(y*float32(size.Y))) }
		objects = append(objects, image.Rectangle{Min: point(box[0], box[1]), Max: point(box[2], box[3])})
	}
	return objects, nil
}

// draw picks an aspect ratio, a height and a place. It reports false if no crop of that ratio has a fitting area.
func (d *distortion) draw(size image.Point, random *philox.Words) (image.Rectangle, bool) {
	aspect := fused(philox.Float32(random.Next()), d.aspects[1]-d.aspects[0], d.aspects[0])
	if d.areas[0] > d.areas[1] || size.X == 0 || size.Y == 0 {
		return image.Rectangle{}, false
	}
	below := func(n int) int {
		if n <= 0 {
			return 0
		}
		return int(random.Next() % uint32(n))
	}
	nearest := func(x float32) int { return int(math.RoundToEven(float64(min(x, math.MaxInt32)))) }
	widthFor := func(height int) int { return nearest(float32(height) * aspect) }
	heightFor := func(area float32) int { return nearest(float32(math.Sqrt(float64(area / aspect)))) }
	areaFor := func(height int) float32 { return float32(height * widthFor(height)) }

	least, most := d.areas[0]*float32(size.X)*float32(size.Y), d.areas[1]*float32(size.X)*float32(size.Y)
	tallest := heightFor(most)
	if widthFor(tallest) > size.X {
		if tallest = int((float64(size.X) + 0.5 - 1e-7) / float64(aspect)); widthFor(tallest) > size.X {
			tallest--
		}
	}
	tallest = min(tallest, size.Y)
	height := min(heightFor(least), tallest)
	if height < tallest {
		height += below(tallest - height + 1)
	}
	if areaFor(height) < least {
		height++
	}
	if areaFor(height) > most {
		height--
	}
	width, area := widthFor(height), areaFor(height)
	if area < least || area > most || width > size.X || height > size.Y || min(width, height) < 1 {
		return image.Rectangle{}, false
	}
	top := below(size.Y - height)
	left := below(size.X - width)
	return image.Rect(left, top, left+width, top+height), true
}
