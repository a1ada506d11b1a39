// Package opstest runs single ops in tests, in every way that a plan can.
package opstest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// Harness runs the ops of some families in one environment.
type Harness struct {
	Env  *ops.Env
	Team *pool.Team

	t        testing.TB
	registry ops.Registry
}

// New returns a harness for the ops that the functions register.
func New(t testing.TB, families ...func(*ops.Registry)) *Harness {
	h := &Harness{t: t, Team: pool.NewTeam(0), Env: &ops.Env{Context: context.Background(),
		Resources: new(resource.Manager)}}
	for _, register := range families {
		register(&h.registry)
	}
	return h
}

// Node returns a node whose type and length attributes, where attrs lacks them, follow from the inputs.
func Node(op string, attrs ops.Attrs, in ...*dense.Tensor) (*ops.Node, error) {
	encoded, dtypes := attrs.Encode(), make([]dense.DType, len(in))
	for i, t := range in {
		dtypes[i] = t.DType()
	}
	def, _ := catalog.Lookup(op)
	ops.InferAttrs(def, encoded, dtypes)
	return ops.NewNode(op, op, encoded)
}

// Build returns the kernel of the op's Node.
func (h *Harness) Build(op string, attrs ops.Attrs, in ...*dense.Tensor) (*ops.Kernel, error) {
	n, err := Node(op, attrs, in...)
	if err != nil {
		return nil, err
	}
	return h.registry.Build(n)
}

// Run returns an op's results, and ends the test if it fails or breaks the contract that Verify checks.
func (h *Harness) Run(op string, attrs ops.Attrs, in ...*dense.Tensor) []*dense.Tensor {
	h.t.Helper()
	k, err := h.Build(op, attrs, in...)
	if err != nil {
		h.t.Fatalf("%s: %v", op, err)
	}
	return h.RunKernel(k, in...)
}

// RunKernel is Run for a kernel that is already built.
func (h *Harness) RunKernel(k *ops.Kernel, in ...*dense.Tensor) []*dense.Tensor {
	h.t.Helper()
	out, err := ops.Eval(k, h.Env, h.Team, in...)
	if err == nil {
		err = Verify(k, h.Env, h.Team, in, out)
	}
	if err != nil {
		h.t.Fatalf("%s%v: %v", k.Node.Op(), in, err)
	}
	return out
}

// Fails checks that an op gives an error with the code.
func (h *Harness) Fails(code status.Code, op string, attrs ops.Attrs, in ...*dense.Tensor) {
	h.t.Helper()
	k, err := h.Build(op, attrs, in...)
	if err == nil {
		_, err = ops.Eval(k, h.Env, h.Team, in...)
	}
	if status.CodeOf(err) != code {
		h.t.Errorf("%s%v: got %v, want %v", op, in, err, code)
	}
}

// Bench times an op as a plan runs it. The inputs at the listed positions are constants.
func (h *Harness) Bench(b *testing.B, op string, attrs ops.Attrs, in []*dense.Tensor, constants ...int) {
	b.Helper()
	k, err := h.Build(op, attrs, in...)
	if err != nil {
		b.Fatal(err)
	}
	step, _ := newStep(k, in, func(i int) bool { return slices.Contains(constants, i) })
	h.Team.Begin(nil)
	defer h.Team.End()
	b.ReportAllocs()
	for b.Loop() {
		if err := step.Run(h.Env, h.Team); err != nil {
			b.Fatal(err)
		}
	}
}

// Equal checks that two tensors are identical.
func Equal(t testing.TB, got, want *dense.Tensor) {
	t.Helper()
	Close(t, got, want, 0)
}

// Close checks dtype and shape, and that each float is within tolerance·(1+|want|). All else must be identical.
func Close(t testing.TB, got, want *dense.Tensor, tolerance float64) {
	t.Helper()
	if err := Compare(got, want, tolerance); err != nil {
		t.Error(err)
	}
}

// Compare is Close, with the first difference as an error.
func Compare(got, want *dense.Tensor, tolerance float64) error {
	if got.DType() != want.DType() || !got.Shape().Equal(want.Shape()) {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	if got.DType().IsComplex() {
		got, want = parts(got), parts(want)
	}
	for i := range got.Len() {
		if !got.DType().IsFloat() {
			if g, w := got.Section(i, nil), want.Section(i, nil); !dense.Identical(&g, &w) {
				return fmt.Errorf("element %d of %v is %v, want %v", i, got, element(&g), element(&w))
			}
			continue
		}
		g, w := got.Float(i), want.Float(i)
		near := math.Abs(g-w) <= tolerance*(1+math.Abs(w)) && !math.IsInf(w, 0)
		if g != w && !near && (!math.IsNaN(g) || !math.IsNaN(w)) {
			return fmt.Errorf("element %d of %v is %v, want %v", i, got, g, w)
		}
	}
	return nil
}

func parts(t *dense.Tensor) *dense.Tensor {
	part := dense.Float32
	if t.DType() == dense.Complex128 {
		part = dense.Float64
	}
	return t.Bitcast(part, append(t.Shape().Clone(), 2))
}

func element(scalar *dense.Tensor) any {
	switch {
	case scalar.DType() == dense.String:
		return fmt.Sprintf("%q", dense.Data[string](scalar)[0])
	case scalar.DType().IsPlain():
		return scalar.Int(0)
	}
	return scalar.Boxed()
}
