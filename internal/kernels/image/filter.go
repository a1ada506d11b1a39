package image

import (
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// tap is a source pixel's share in a sample.
type tap struct {
	source int32
	weight float32
}

// filter is a resampling of one axis: a sparse matrix with a row of taps for each sample.
type filter struct {
	taps []tap
	ends []int // Where the taps of each sample end.
}

func (f *filter) add(source int, weight float32) { f.taps = append(f.taps, tap{int32(source), weight}) }

// finish ends a sample, and returns its taps.
func (f *filter) finish() []tap {
	f.ends = append(f.ends, len(f.taps))
	return f.sample(len(f.ends) - 1)
}

func (f *filter) sample(i int) []tap {
	if i == 0 {
		return f.taps[:f.ends[0]]
	}
	return f.taps[f.ends[i-1]:f.ends[i]]
}

// normalise makes the weights sum to 1, or clears them if they cancel.
func normalise(taps []tap) {
	const least = 1000 * 0x1p-126
	var sum, scale float32
	for _, t := range taps {
		sum += t.weight
	}
	if max(sum, -sum) >= least {
		scale = 1 / sum
	}
	for i := range taps {
		taps[i].weight *= scale
	}
}

// transposed returns the filter that carries gradients back to the sources.
func (f *filter) transposed(sources int) *filter {
	back := &filter{make([]tap, len(f.taps)), make([]int, sources)}
	for _, t := range f.taps {
		back.ends[t.source]++
	}
	start := 0
	for i, count := range back.ends {
		back.ends[i] = start
		start += count
	}
	for i := range f.ends {
		for _, t := range f.sample(i) {
			back.taps[back.ends[t.source]] = tap{int32(i), t.weight}
			back.ends[t.source]++
		}
	}
	return back
}

// apply resamples one row of pixels.
func (f *filter) apply(dst, src []float32, channels int) {
	start := 0
	for i, end := range f.ends {
		taps := f.taps[start:end]
		start = end
		switch {
		case channels == 3:
			var r, g, b float32
			for _, t := range taps {
				p := (*[3]float32)(src[3*int(t.source):])
				r, g, b = r+p[0]*t.weight, g+p[1]*t.weight, b+p[2]*t.weight
			}
			dst[3*i], dst[3*i+1], dst[3*i+2] = r, g, b
		case channels < wideChannels:
			for k := range channels {
				var sum float32
				for _, t := range taps {
					sum += src[int(t.source)*channels+k] * t.weight
				}
				dst[i*channels+k] = sum
			}
		default:
			pixel := dst[i*channels:][:channels]
			clear(pixel)
			for _, t := range taps {
				vec.Axpy(pixel, t.weight, src[int(t.source)*channels:])
			}
		}
	}
}

// separable resamples input 0 with a filter for each axis, and multiplies the result by gain.
type separable struct {
	geometry
	rows, cols *filter
	gain       float32
}

// transposed returns the resampling that maps a gradient of the result to that of the source.
func (p separable) transposed() separable {
	g := geometry{p.batch, p.outRows, p.outCols, p.inRows, p.inCols, p.channels}
	return separable{g, p.rows.transposed(p.inRows), p.cols.transposed(p.inCols), p.gain}
}

func (p separable) runner() ops.Runner {
	cost := (len(p.rows.taps)/p.outRows+1)*p.inCols*p.channels + len(p.cols.taps)*rowCost(p.channels)
	return ops.Parallel(p.batch*p.outRows, cost, p.run)
}

func (p separable) run(c *ops.Call, lo, hi int) {
	inWidth, width := p.inCols*p.channels, p.outCols*p.channels
	scratch := c.Team.Scratch(c.Member, 2*inWidth+width)
	sum, spare, out := scratch[:inWidth], scratch[inWidth:2*inWidth], scratch[2*inWidth:][:width]
	for row := lo; row < hi; row++ {
		clear(sum)
		for _, t := range p.rows.sample(row % p.outRows) {
			vec.Axpy(sum, t.weight, asFloats(c.In[0], (row/p.outRows*p.inRows+int(t.source))*inWidth, spare))
		}
		p.cols.apply(out, sum, p.channels)
		if p.gain != 1 {
			vec.Mul.VectorScalar(out, out, p.gain)
		}
		storeFloats(c.Out[0], row*width, out)
	}
}
