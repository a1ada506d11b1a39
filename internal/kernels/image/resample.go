package image

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// method plans a separable resize.
type method func(s *ops.Shapes, g geometry) (separable, error)

// forward returns the builder of a resize.
func forward(methodOf func(n *ops.Node) method) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		plan := methodOf(n)
		return resizing(n, func(s *ops.Shapes, g geometry) (ops.Runner, error) {
			p, err := plan(s, g)
			if err != nil {
				return nil, err
			}
			return p.runner(), nil
		})
	}
}

// backward returns the builder of a resize's gradient, whose inputs are the result's gradient and the original.
func backward(methodOf func(n *ops.Node) method) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		plan := methodOf(n)
		return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
			original, err := s.Dims(1, 4)
			if err != nil {
				return err
			}
			s.Set(0, original)
			err = s.Need(0, original[0], dense.Unknown, dense.Unknown, original[3])
			if err != nil || !s.Binding() || original.Len() == 0 {
				return err
			}
			if s.In(0).Len() == 0 {
				s.Bind(func(c *ops.Call) error { c.Out[0].Zero(); return nil })
				return nil
			}
			p, err := plan(s, geometryOf(original, s.In(0)))
			if err == nil {
				s.Bind(p.transposed().runner())
			}
			return err
		}}
	}
}

func eachAxis(along func(in, out int) *filter) method {
	return func(_ *ops.Shapes, g geometry) (separable, error) {
		return separable{g, along(g.inRows, g.outRows), along(g.inCols, g.outCols), 1}, nil
	}
}

func linearMethod(n *ops.Node) method {
	m := samplingOf(n)
	return eachAxis(func(in, out int) *filter {
		f := new(filter)
		for _, x := range m.linear(in, out) {
			f.add(x.low, 1-x.fraction)
			f.add(x.high, x.fraction)
			f.finish()
		}
		return f
	})
}

// cubicMethod has two forms. The older repeats the border's pixels; that for half-pixel centres leaves them out, and
// is softer. TensorFlow reads the weights from a table, and so rounds positions to its steps.
func cubicMethod(n *ops.Node) method {
	const tableSteps = 1024
	m, sharpness := samplingOf(n), -0.75
	if m.halfPixel {
		sharpness = -0.5
	}
	return eachAxis(func(in, out int) *filter {
		f, step := new(filter), m.step(in, out)
		for i := range out {
			position := m.position(i, step)
			floor := math.Floor(float64(position))
			fraction := math.RoundToEven(float64(position-float32(floor))*tableSteps) / tableSteps
			for k := -1; k <= 2; k++ {
				source, weight := int(floor)+k, keysCubic(math.Abs(float64(k)-fraction), sharpness)
				if m.halfPixel && (source < 0 || source >= in) {
					weight = 0
				}
				f.add(min(max(source, 0), in-1), float32(weight))
			}
			if taps := f.finish(); m.halfPixel {
				normalise(taps)
			}
		}
		return f
	})
}

// keysCubic is the convolution kernel of Keys (1981), with slope a at distance 1.
func keysCubic(x, a float64) float64 {
	if x <= 1 {
		return ((a+2)*x-(a+3))*x*x + 1
	}
	return (((x-5)*x+8)*x - 4) * a
}

// areaMethod weighs each source pixel by how much of it a sample covers.
func areaMethod(n *ops.Node) method {
	m := samplingOf(n)
	along := func(in, out int) *filter {
		f, step := new(filter), m.step(in, out)
		for i := range out {
			from, to := m.position(i, step), m.position(i+1, step)
			for source := int(from); source < int(math.Ceil(float64(to))); source++ {
				left, right := float32(source), float32(source+1)
				weight := min(right, to) - max(left, from)
				if left < from && right > to {
					weight = step
				}
				f.add(min(source, in-1), weight)
			}
			f.finish()
		}
		return f
	}
	return func(_ *ops.Shapes, g geometry) (separable, error) {
		area := m.step(g.inRows, g.outRows) * m.step(g.inCols, g.outCols)
		return separable{g, along(g.inRows, g.outRows), along(g.inCols, g.outCols), 1 / area}, nil
	}
}
