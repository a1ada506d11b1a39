// Package leaktest finds the goroutines that tests leave behind. Unlike goleak alone, which waits for less than half a
// second, it gives a busy machine time to end them.
package leaktest

import (
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// The pool's workers stay for a second after a run.
var poolWorkers = goleak.IgnoreAnyFunction("github.com/tenon-ml/tenon/internal/pool.(*worker).serve")

func find(options ...goleak.Option) error {
	for start := time.Now(); ; {
		if err := goleak.Find(options...); err == nil || time.Since(start) > time.Minute {
			return err
		}
	}
}

// Watch fails a test if goroutines that start from now on outlast its later cleanups.
func Watch(t testing.TB) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		if err := find(before, poolWorkers); err != nil {
			t.Error(err)
		}
	})
}

// Run is for TestMain. The tests fail if they leave a goroutine.
func Run(m *testing.M) (exitCode int) {
	if exitCode = m.Run(); exitCode != 0 {
		return exitCode
	}
	if err := find(poolWorkers); err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}
