package op

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// Random is a seeded generator of random tensors. All its state is in a variable, so it advances each time that a
// traced function runs, and carries on exactly where it was when a checkpoint is restored. The numbers depend only on
// the seed and on how many draws came before. It is safe for concurrent use, and of no use for secrets.
type Random eager.Variable

// NewRandom returns a generator whose variable has the given name. Like any variable, it can't be made in a trace.
func NewRandom(s *eager.Scope, name string, seed int64) *Random {
	return (*Random)(eager.NewVariable(s, name, []int64{0, 0, seed}))
}

// State returns the variable, which is laid out as that of a tf.random.Generator for Philox: a counter and then a key.
func (r *Random) State() *eager.Variable { return (*eager.Variable)(r) }

const philox = 1 // TensorFlow's number for the algorithm.

// next reserves a stretch of the stream that is long enough for any tensor.
func (r *Random) next(s *eager.Scope) (key, counter *eager.Handle) {
	const elements = uint64(1) << 40
	state := raw.Bitcast(s, raw.RngReadAndSkip(s, r.State(), philox, elements), tensor.Uint64)
	return raw.Slice(s, state, []int{2}, []int{1}), raw.Slice(s, state, []int{0}, []int{2})
}

type distribution func(s *eager.Scope, shape, key, counter, algorithm eager.Operand, attrs ...eager.Attr) *eager.Handle

func (r *Random) draw(s *eager.Scope, from distribution, dtype tensor.DType, sizes []eager.Operand) *eager.Handle {
	return sized(s, sizes, func(shape *eager.Handle) *eager.Handle {
		key, counter := r.next(s)
		return from(s, shape, key, counter, philox, raw.WithDType(dtype))
	})
}

// Uniform returns floats that are at least 0 and less than 1.
func (r *Random) Uniform(s *eager.Scope, dtype tensor.DType, sizes ...eager.Operand) *eager.Handle {
	return r.draw(s, raw.StatelessRandomUniformV2, dtype, sizes)
}

// Normal returns normally distributed floats of mean 0 and standard deviation 1.
func (r *Random) Normal(s *eager.Scope, dtype tensor.DType, sizes ...eager.Operand) *eager.Handle {
	return r.draw(s, raw.StatelessRandomNormalV2, dtype, sizes)
}

// TruncatedNormal is like [Random.Normal], but draws again for a magnitude above 2.
func (r *Random) TruncatedNormal(s *eager.Scope, dtype tensor.DType, sizes ...eager.Operand) *eager.Handle {
	return r.draw(s, raw.StatelessTruncatedNormalV2, dtype, sizes)
}

// Ints returns integers of the dtype of limit that are at least 0 and less than it.
func (r *Random) Ints(s *eager.Scope, limit eager.Operand, sizes ...eager.Operand) *eager.Handle {
	return sized(s, sizes, func(shape *eager.Handle) *eager.Handle {
		key, counter := r.next(s)
		return raw.StatelessRandomUniformIntV2(s, shape, key, counter, philox, 0, s.Handle(limit))
	})
}

// Shuffle returns the rows of x in a random order.
func (r *Random) Shuffle(s *eager.Scope, x eager.Operand) *eager.Handle {
	h := s.Handle(x)
	key, counter := r.next(s)
	// Shuffling the indices gives the result a gradient.
	return Gather(s, h, raw.StatelessShuffle(s, Range(s, 0, Dim(s, h, 0), 1), key, counter, philox), 0)
}

// Categorical draws an int32 class for each row of logits [..., classes], with the probabilities that [Softmax] gives.
func (r *Random) Categorical(s *eager.Scope, logits eager.Operand) *eager.Handle {
	h := Cast(s, logits, tensor.Float64)
	gumbel := Neg(s, Log(s, Neg(s, Log(s, r.Uniform(s, tensor.Float64, Shape(s, h))))))
	return ArgMax(s, Add(s, h, gumbel), -1)
}
