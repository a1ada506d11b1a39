package devicetest

import "go.uber.org/goleak"

// IgnorePool leaves the pool's workers out of a check for leaks. They end by themselves after a second.
func IgnorePool() goleak.Option {
	return goleak.IgnoreAnyFunction("github.com/tenon-ml/tenon/internal/pool.(*worker).serve")
}
