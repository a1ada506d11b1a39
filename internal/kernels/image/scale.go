package image

import (
	"math"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// window is a sampling kernel: a weight for each distance up to its radius.
type window struct {
	radius float32
	weight func(distance float64) float64
}

func windowOf(n *ops.Node) window {
	switch name := n.String("kernel_type"); strings.ToLower(name) {
	case "lanczos1":
		return lanczos(1)
	case "lanczos3":
		return lanczos(3)
	case "lanczos5":
		return lanczos(5)
	case "gaussian":
		return openWindow(1.5, func(x float64) float64 { return math.Exp(-2 * x * x) })
	case "triangle":
		return openWindow(1, func(x float64) float64 { return 1 - x })
	case "keyscubic":
		return openWindow(2, func(x float64) float64 { return keysCubic(x, -0.5) })
	case "mitchellcubic":
		return openWindow(2, mitchellCubic)
	case "box":
		return window{1, box}
	default:
		n.Invalidf("kernel_type must be lanczos1, lanczos3, lanczos5, gaussian, box, triangle, keyscubic or "+
			"mitchellcubic, and is %q", name)
		return window{}
	}
}

// openWindow returns a window that is 0 from its radius on.
func openWindow(radius float64, inside func(float64) float64) window {
	return window{float32(radius), func(x float64) float64 {
		if x >= radius {
			return 0
		}
		return inside(x)
	}}
}

// lanczos rounds its angles to float32, as TensorFlow does: where lanczos1's weights all but vanish, that decides them.
func lanczos(radius float32) window {
	return window{radius, func(x float64) float64 {
		switch angle := math.Pi * float32(x); {
		case x > float64(radius):
			return 0
		case x <= 1e-3:
			return 1
		default:
			return float64(radius) * math.Sin(float64(angle)) * math.Sin(float64(angle/radius)) / float64(angle*angle)
		}
	}}
}

// mitchellCubic is the kernel of Mitchell and Netravali (1988) with B = C = 1/3.
func mitchellCubic(x float64) float64 {
	if x < 1 {
		return ((21*x-36)*x*x + 16) / 18
	}
	return (((36-7*x)*x-60)*x + 32) / 18
}

func box(x float64) float64 {
	switch {
	case x < 0.5:
		return 1
	case x == 0.5:
		return 0.5
	}
	return 0
}

// scaleMethod takes a scale and a translation for each axis from inputs 2 and 3.
func scaleMethod(n *ops.Node) method {
	w, antialias := windowOf(n), n.Bool("antialias")
	return func(s *ops.Shapes, g geometry) (p separable, err error) {
		for i := 2; i <= 3; i++ {
			if err := s.Need(i, 2); err != nil {
				return p, err
			}
		}
		scale, shift := floats(s.Value(2)), floats(s.Value(3))
		if !(scale[0] > 0 && scale[1] > 0) {
			return p, ops.Invalidf("scale must be positive, and is %v", scale)
		}
		p = separable{geometry: g, gain: 1}
		if p.rows, err = w.filter(g.inRows, g.outRows, scale[0], shift[0], antialias); err != nil {
			return p, err
		}
		p.cols, err = w.filter(g.inCols, g.outCols, scale[1], shift[1], antialias)
		return p, err
	}
}

func (w window) filter(in, out int, scale, shift float32, antialias bool) (*filter, error) {
	step, stretch := 1/scale, float32(1)
	if antialias {
		stretch = max(step, 1)
	}
	reach, origin := w.radius*stretch, -step*shift
	if err := dense.CheckSize(dense.Uint64, dense.Shape{out, int(min(2*reach+2, float32(in)))}); err != nil {
		return nil, err
	}
	inside := func(x float64) int { return int(min(max(x, 0), float64(in-1))) }
	f := new(filter)
	for i := range out {
		if centre := fused(float32(i)+0.5, step, origin); centre >= 0 && centre <= float32(in) {
			first := inside(math.Ceil(float64(fused(-w.radius, stretch, centre) - 0.5)))
			last := inside(math.Floor(float64(fused(w.radius, stretch, centre) - 0.5)))
			for source := first; source <= last; source++ {
				distance := (float32(source) + 0.5 - centre) * (1 / stretch)
				f.add(source, float32(w.weight(math.Abs(float64(distance)))))
			}
		}
		normalise(f.finish())
	}
	return f, nil
}
