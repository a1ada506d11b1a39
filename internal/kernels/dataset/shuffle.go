package dataset

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/tenon-ml/tenon/internal/philox"
)

func shuffle(r *recipe) dataset {
	source, size := r.sources[0], math.MaxInt
	if r.int("buffer_size", 1) != unknown { // Which asks for the whole dataset.
		size = r.positive("buffer_size")
	}
	draw := passStreams(uint64(r.int("seed", 0)), uint64(r.int("seed2", 0)), r.node.Bool("reshuffle_each_iteration"))
	once := dataset{cardinality: source.cardinality, start: func(c *cursor) puller {
		var buffer []element
		in, words := c.open(source), philox.Words{Stream: draw()}
		return func() (element, error) {
			for len(buffer) < size {
				e, err := in.next()
				if err != nil {
					return nil, err
				}
				if e == nil {
					break
				}
				buffer = append(buffer, e)
			}
			if len(buffer) == 0 {
				return nil, nil
			}
			at := uint64(words.Next()) % uint64(len(buffer))
			e := buffer[at]
			buffer[at] = buffer[0] // The oldest fills the gap, which is what makes the order TensorFlow's.
			buffer[0], buffer = nil, buffer[1:]
			return e, nil
		}
	}}
	if count := r.int("count", 1); count != 1 {
		r.require(count > 0 || count == infinite, "count must be above 0, or -1 for no end, and is %d", count)
		return repeated(&once, count)
	}
	return once
}

// passStreams returns a function that gives each pass its random numbers. If both seeds are 0 they are unpredictable.
func passStreams(seed, seed2 uint64, vary bool) func() philox.Stream {
	if seed == 0 && seed2 == 0 {
		seed, seed2 = rand.Uint64(), rand.Uint64()
	}
	var mu sync.Mutex
	seeds := philox.Words{Stream: philox.Stream{Key: seed, High: seed2}}
	return func() philox.Stream {
		if !vary {
			return seeds.Stream
		}
		mu.Lock()
		defer mu.Unlock()
		return philox.Stream{Key: uint64(seeds.Next()), High: uint64(seeds.Next())}
	}
}
