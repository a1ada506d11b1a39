// Package eagertest runs test code in each of the ways in which ops can be carried out.
package eagertest

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Function is a body that is ready to be called, any number of times.
type Function func(s *eager.Scope, args ...eager.Operand) ([]*eager.Handle, error)

// Way makes a function of a body.
type Way func(body eager.Body) Function

// EachWay runs a subtest for running at once, running on an executor, and tracing with known sizes, with unknown sizes
// and with unknown ranks.
func EachWay(t *testing.T, test func(t *testing.T, way Way)) {
	t.Helper()
	t.Run("eager", func(t *testing.T) { test(t, direct) })
	t.Run("executor", func(t *testing.T) { test(t, queued) })
	t.Run("traced", func(t *testing.T) { test(t, func(body eager.Body) Function { return eager.Trace(body).Call }) })
	t.Run("unknown sizes", func(t *testing.T) { test(t, hidingShapes(false)) })
	t.Run("unknown ranks", func(t *testing.T) { test(t, hidingShapes(true)) })
}

func direct(body eager.Body) Function {
	return func(s *eager.Scope, args ...eager.Operand) ([]*eager.Handle, error) {
		in := make([]*eager.Handle, len(args))
		for i, x := range args {
			in[i] = raw.Identity(s, x)
		}
		out := body(s, in)
		for _, h := range out {
			if err := h.Err(); err != nil {
				return nil, err
			}
		}
		return out, s.Err()
	}
}

func queued(body eager.Body) Function {
	return func(s *eager.Scope, args ...eager.Operand) ([]*eager.Handle, error) {
		executor := eager.NewExecutor(0)
		out, err := direct(body)(s.WithExecutor(executor), args...)
		if late := executor.Wait(s.Context()); err == nil {
			err = late
		}
		return out, err
	}
}

// hidingShapes reshapes each argument by one that the trace can't see into.
func hidingShapes(ranksToo bool) Way {
	return func(body eager.Body) Function {
		f := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			var hidden []*eager.Handle
			for ; len(in) > 0; in = in[3:] {
				shape := in[1]
				if ranksToo {
					shape = raw.Slice(s, shape, []int{0}, in[2])
				}
				hidden = append(hidden, raw.Reshape(s, in[0], shape))
			}
			return body(s, hidden)
		})
		return func(s *eager.Scope, args ...eager.Operand) ([]*eager.Handle, error) {
			var described []eager.Operand
			for _, x := range args {
				described = append(described, x, raw.Shape(s, x), []int{-1})
			}
			return f.Call(s, described...)
		}
	}
}

// Close fails the test unless two operands have one dtype and shape, and their elements are within a tolerance.
func Close(t testing.TB, got, want eager.Operand, tolerance float64) {
	t.Helper()
	s := eager.NewScope(t.Context())
	var values [2]*dense.Tensor
	for i, x := range []eager.Operand{got, want} {
		value, err := s.Handle(x).Value()
		if err != nil {
			t.Fatal(err)
		}
		values[i] = (*dense.Tensor)(value)
	}
	opstest.Close(t, values[0], values[1], tolerance)
}

// Fails fails the test unless err has a code, and a message that has the text and names a line of a test.
func Fails(t testing.TB, err error, code status.Code, text string) {
	t.Helper()
	message := fmt.Sprint(err)
	if status.CodeOf(err) != code || !strings.Contains(message, text) || !strings.Contains(message, "_test.go:") {
		t.Errorf("want %v with %q and the place of the call, got %v", code, text, err)
	}
}

// Array is a tensor in a JSON file.
type Array struct {
	Shape  []int
	Floats []float32
	Ints   []int32 // In place of Floats.
}

// Handle returns the tensor.
func (a Array) Handle() *eager.Handle {
	value, err := tensor.FromSlice(a.Floats, a.Shape...)
	if a.Ints != nil {
		value, err = tensor.FromSlice(a.Ints, a.Shape...)
	}
	if err != nil {
		return eager.Poison(err)
	}
	return eager.Wrap(value)
}

// ReadJSON returns the contents of a file.
func ReadJSON[T any](t testing.TB, path string) (contents T) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &contents)
	}
	if err != nil {
		t.Fatal(err)
	}
	return contents
}
