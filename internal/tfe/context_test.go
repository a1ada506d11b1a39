package tfe

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// chain returns a function that applies some ops to a float, one after another, all under one name.
func chain(t *testing.T, name string, types ...string) *pb.FunctionDef {
	trace := NewTrace(name)
	x, err := trace.AddParameter(dense.Float32, dense.AnyShape())
	values := []graphdef.Output{x}
	for i := 0; i < len(types) && err == nil; i++ {
		values, err = trace.Add(types[i], "step", nil, values)
	}
	var def *pb.FunctionDef
	if err == nil {
		def, err = trace.Finish(values)
	}
	if err != nil {
		t.Error(err)
	}
	return def
}

func apply(c *Context, thread *Thread, name string, x float32) (float32, error) {
	o := &Op{Name: []byte(name), Inputs: []*engine.Handle{engine.Wrap(dense.Scalar(x))}, Groups: []Group{{Len: Single}}}
	results, err := c.Execute(o, Request{Thread: thread, Room: 1}, nil)
	if err != nil {
		return 0, err
	}
	value, err := results[0].Tensor()
	if err != nil {
		return 0, err
	}
	return dense.Data[float32](value)[0], nil
}

// The C tests cover the calls one by one. This one is for the race detector.
func TestThreadsShareAContext(t *testing.T) {
	c, _ := NewContext(Options{})
	defer c.Close()
	c.Record(true)
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() {
			thread, name := new(Thread), fmt.Sprint("f", i)
			defer thread.End()
			if i%2 == 0 {
				c.SetExecutor(thread, engine.NewExecutor(2))
			}
			for round := range 20 {
				if err := c.AddFunctions(chain(t, name, []string{"Neg", "Square"}[round%2], "Neg")); err != nil {
					t.Error(err)
				}
				y, err := apply(c, thread, name, 3)
				if want := []float32{3, -9}[round%2]; y != want || err != nil {
					t.Errorf("round %d gave %v, %v, want %v", round, y, err, want)
				}
				c.ClearCaches()
				_, failure := c.TakeMetadata()
				if err := c.RemoveFunction(name); err != nil || failure != nil || c.Wait() != nil {
					t.Error(err, failure)
				}
				if _, err := apply(c, thread, name, 3); status.CodeOf(err) != status.NotFound {
					t.Errorf("a removed function gave %v", err)
				}
			}
		})
	}
	wg.Wait()
	if left := c.executors(); len(left) > 0 {
		t.Errorf("the context has the executors of %d threads that have ended", len(left))
	}
}

func TestMetadataHasAFunctionsGraphOnce(t *testing.T) {
	c, _ := NewContext(Options{})
	if err := c.AddFunctions(chain(t, "f", "Neg", "Square")); err != nil {
		t.Fatal(err)
	}
	c.Record(true)
	for range 2 {
		if _, err := apply(c, nil, "f", 1); err != nil {
			t.Fatal(err)
		}
	}
	metadata, err := c.TakeMetadata()
	var got []string
	for _, graphs := range metadata.GetFunctionGraphs() {
		for _, n := range graphs.GetPreOptimizationGraph().GetNode() {
			got = append(got, n.GetOp())
		}
	}
	if want := []string{"_Arg", "Neg", "Square", "_Retval"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}
