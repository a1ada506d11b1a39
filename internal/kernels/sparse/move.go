package sparse

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/ops"
)

// absent is the pick that stands for no element.
const absent = -1

// take sets dst[i] to src[picks[i]], or to zero where that is absent.
func take(dst, src *dense.Tensor, picks []int) {
	ops.BySize(dst.DType(), takeAs[uint8], takeAs[uint16], takeAs[uint32], takeAs[uint64], takeAs[complex128],
		takeAs[string], takeAs[any])(dst, src, picks)
}

func takeAs[T any](dst, src *dense.Tensor, picks []int) {
	var zero T
	to, from := dense.Data[T](dst)[:len(picks)], dense.Data[T](src)
	for i, pick := range picks {
		if pick == absent {
			to[i] = zero
		} else {
			to[i] = from[pick]
		}
	}
}

// put sets dst[places[i]] to src[i], or to the one element of a scalar.
func put(dst, src *dense.Tensor, places []int) {
	ops.BySize(dst.DType(), putAs[uint8], putAs[uint16], putAs[uint32], putAs[uint64], putAs[complex128],
		putAs[string], putAs[any])(dst, src, places)
}

func putAs[T any](dst, src *dense.Tensor, places []int) {
	to, from, step := dense.Data[T](dst), dense.Data[T](src), min(src.Rank(), 1)
	for i, place := range places {
		to[place] = from[i*step]
	}
}

// taken returns a new vector of the picked elements.
func taken(src *dense.Tensor, picks []int) *dense.Tensor {
	t := new(dense.Tensor)
	t.Describe(src.DType(), dense.Shape{len(picks)})
	t.Lodge(nil)
	take(t, src, picks)
	return t
}

// setTaken makes output i a vector of the picked elements.
func setTaken(c *ops.Call, i int, src *dense.Tensor, picks []int) error {
	out, err := c.Alloc(i, len(picks))
	if err == nil {
		take(out, src, picks)
	}
	return err
}

func allocInt64s(c *ops.Call, i int, shape ...int) ([]int64, error) {
	out, err := c.Alloc(i, shape...)
	if err != nil {
		return nil, err
	}
	return dense.Data[int64](out), nil
}

// counters returns n zeros, or an error if a size that came from an operand is negative or too large.
func counters(n int) ([]int, error) {
	if err := dense.CheckSize(dense.Int64, dense.Shape{n}); err != nil {
		return nil, err
	}
	return make([]int, n), nil
}

// fold joins element i of src to element places[i] of dst, in order.
type fold func(dst *dense.Tensor, places []int, src *dense.Tensor)

func folder(n *ops.Node, how indexed.Combine, dtype dense.DType) fold {
	scatter := indexed.NewScatter(n, dtype, how)
	return func(dst *dense.Tensor, places []int, src *dense.Tensor) { scatter.Rows(dst, src, places, 1) }
}
