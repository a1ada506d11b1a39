package matmul_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/matmul"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/internal/simd/vec"
	"github.com/tenon-ml/tenon/status"
)

// small returns a tensor of small integers, whose sums of products are exact in any order.
func small(r *rand.Rand, dtype dense.DType, shape ...int) *dense.Tensor {
	t, err := dense.New(dtype, shape)
	if err != nil {
		panic(err)
	}
	for i := range t.Len() {
		t.SetFloat(i, float64(r.IntN(7)-3))
	}
	return t
}

func shapeOf(term string, sizes map[rune]int) dense.Shape {
	var shape dense.Shape
	for _, label := range term {
		shape = append(shape, sizes[label])
	}
	return shape
}

// byDefinition evaluates an equation without ellipses, one assignment of its labels at a time.
func byDefinition(
	r *rand.Rand, dtype dense.DType, equation string, sizes map[rune]int,
) ([]*dense.Tensor, *dense.Tensor) {
	given, result, _ := strings.Cut(equation, "->")
	terms := strings.Split(given, ",")
	var in []*dense.Tensor
	for _, term := range terms {
		in = append(in, small(r, dtype, shapeOf(term, sizes)...))
	}
	want := dense.Like(small(r, dtype, shapeOf(result, sizes)...))
	labels := slices.Compact(slices.Sorted(slices.Values([]rune(strings.Join(terms, "")))))
	index := map[rune]int{}
	place := func(term string) (at int) {
		for _, label := range term {
			at = at*sizes[label] + index[label]
		}
		return at
	}
	for point := range shapeOf(string(labels), sizes).Len() {
		for _, label := range labels {
			index[label], point = point%sizes[label], point/sizes[label]
		}
		product := 1.0
		for i, term := range terms {
			product *= in[i].Float(place(term))
		}
		want.SetFloat(place(result), want.Float(place(result))+product)
	}
	return in, want
}

func randomEquation(r *rand.Rand) (string, map[rune]int) {
	word := func(letters string, length int) string {
		var text []byte
		for _, i := range r.Perm(len(letters))[:min(length, len(letters))] {
			text = append(text, letters[i])
		}
		if len(text) > 0 && r.IntN(10) == 0 {
			text = slices.Insert(text, r.IntN(len(text)), text[r.IntN(len(text))])
		}
		return string(text)
	}
	terms := []string{word("abcde", r.IntN(5)), word("abcde", r.IntN(5))}[:min(1+r.IntN(8), 2)]
	used := slices.Compact(slices.Sorted(slices.Values([]byte(strings.Join(terms, "")))))
	sizes := map[rune]int{}
	for _, label := range "abcde" {
		sizes[label] = min(r.IntN(40), 1+r.IntN(4))
	}
	return strings.Join(terms, ",") + "->" + word(string(used), r.IntN(5)), sizes
}

func TestRandomEquations(t *testing.T) {
	h, r := opstest.New(t, matmul.Register), rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		equation, sizes := randomEquation(r)
		dtype := []dense.DType{dense.Float32, dense.Float32, dense.Float64, dense.Int32}[i%4]
		in, want := byDefinition(r, dtype, equation, sizes)
		if err := opstest.Compare(h.Run("Einsum", ops.Attrs{"equation": equation}, in...)[0], want, 1e-9); err != nil {
			t.Fatalf("%s on %v: %v", equation, in, err)
		}
	}
}

func TestFusedEquations(t *testing.T) {
	h, r := opstest.New(t, matmul.Register), rand.New(rand.NewPCG(3, 4))
	e := ops.Epilogue{Scale: true, Shift: true, Residual: true, Clamp: true, Low: -9, High: 20, Activation: vec.Neg}
	for range 1000 {
		equation, sizes := randomEquation(r)
		in, want := byDefinition(r, dense.Float32, equation, sizes)
		n, err := opstest.Node("Einsum", ops.Attrs{"equation": equation}, in...)
		if err != nil {
			t.Fatal(err)
		}
		trailing := func(axes int) *dense.Tensor {
			return small(r, dense.Float32, want.Shape()[max(want.Rank()-axes, 0):]...)
		}
		scale, shift, residual := trailing(1), trailing(1+r.IntN(2)), trailing(want.Rank())
		for i := range want.Len() {
			sum := want.Float(i)*scale.Float(i%scale.Len()) + shift.Float(i%shift.Len()) + residual.Float(i)
			want.SetFloat(i, -min(max(sum, -9), 20))
		}
		n.In = append(n.In, dense.Float32, dense.Float32, dense.Float32)
		k, err := matmul.Fused(n, e).For(n)
		if err != nil {
			t.Fatal(err)
		}
		if err := opstest.Compare(h.RunKernel(k, append(in, scale, shift, residual)...)[0], want, 1e-9); err != nil {
			t.Fatalf("%s on %v: %v", equation, in, err)
		}
	}
}

func TestProducts(t *testing.T) {
	h, r := opstest.New(t, matmul.Register), rand.New(rand.NewPCG(5, 6))
	sizes := map[rune]int{'a': 2, 'b': 3, 'i': 21, 'j': 5, 'k': 70, 'u': 1}
	for _, c := range []struct {
		op, equation string
		attrs        ops.Attrs
	}{
		{"MatMul", "ij,jk->ik", nil},
		{"MatMul", "ji,kj->ik", ops.Attrs{"transpose_a": true, "transpose_b": true}},
		{"MatMul", "ij,ju->iu", nil},
		{"BatchMatMul", "aji,ajk->aik", ops.Attrs{"adj_x": true}},
		{"BatchMatMulV2", "auij,bkj->abik", ops.Attrs{"adj_y": true}},
		{"BatchMatMulV2", "abij,jk->abik", nil},
		{"Einsum", "iauj,jbk->kabi", ops.Attrs{"equation": "i...j,j...k->k...i"}},
	} {
		for _, dtype := range []dense.DType{dense.Float32, dense.Float16, dense.Int64} {
			in, want := byDefinition(r, dtype, c.equation, sizes)
			opstest.Close(t, h.Run(c.op, c.attrs, in...)[0], want, 1e-9)
		}
	}
}

func TestConversions(t *testing.T) {
	h := opstest.New(t, matmul.Register)
	i, one := dense.Of([]complex64{1i}, 1, 1), dense.Of([]complex64{1}, 1, 1)
	opstest.Close(t, h.Run("MatMul", ops.Attrs{"transpose_a": true}, i, one)[0], i, 1e-9)
	opstest.Close(t, h.Run("BatchMatMulV2", ops.Attrs{"adj_x": true}, i, i)[0], one, 1e-9)
	narrow := h.Run("BatchMatMulV3", ops.Attrs{"Tout": dense.Int32},
		dense.Of([]int8{-100, 2}, 1, 2), dense.Of([]uint8{200, 3}, 2, 1))
	opstest.Equal(t, narrow[0], dense.Of([]int32{-19994}, 1, 1))
}

func TestGrapplerFusions(t *testing.T) {
	h := opstest.New(t, matmul.Register)
	a, b, v := dense.Of([]float32{2}, 1, 1), dense.Of([]float32{3, -4}, 1, 2), dense.Vector[float32](1, 4)
	got := h.Run("_FusedMatMul", ops.Attrs{"fused_ops": []string{"BiasAdd", "Relu6"}}, a, b, v)
	opstest.Close(t, got[0], dense.Of([]float32{6, 0}, 1, 2), 1e-9)
	attrs := ops.Attrs{"fused_ops": []string{"FusedBatchNorm", "LeakyRelu"}, "epsilon": float32(0), "num_args": 4}
	opstest.Close(t, h.Run("_FusedMatMul", attrs, a, b, v, v, v, v)[0], dense.Of([]float32{6, -4}, 1, 2), 1e-6)
	h.Fails(status.Unimplemented, "_FusedMatMul", ops.Attrs{"fused_ops": []string{"BiasAdd", "Cos"}}, a, b, v)
	h.Fails(status.InvalidArgument, "_FusedMatMul", ops.Attrs{"fused_ops": []string{"FusedBatchNorm"}}, a, b, v)
	h.Fails(status.InvalidArgument, "_FusedMatMul", ops.Attrs{"fused_ops": []string{"BiasAdd"}}, a, b, a)
}

func TestBadOperands(t *testing.T) {
	h, r := opstest.New(t, matmul.Register), rand.New(rand.NewPCG(7, 8))
	of := func(shape ...int) *dense.Tensor { return small(r, dense.Float32, shape...) }
	h.Fails(status.InvalidArgument, "MatMul", nil, of(2, 3), of(2, 3))
	h.Fails(status.InvalidArgument, "MatMul", nil, of(1, 2, 2), of(2, 2))
	h.Fails(status.InvalidArgument, "BatchMatMul", nil, of(1, 2, 2), of(2, 2, 2))
	h.Fails(status.InvalidArgument, "BatchMatMulV2", nil, of(3, 2, 2), of(2, 2, 2))
	h.Fails(status.InvalidArgument, "BatchMatMulV2", nil, of(2), of(2, 2))
	for _, equation := range []string{"ij,jk", "ij->i", "ij,jk->ik", "i,jk->ik", "...j,kj->k", "i.,kj->k", "ij,kj->z"} {
		h.Fails(status.InvalidArgument, "Einsum", ops.Attrs{"equation": equation}, of(2, 1), of(3, 1))
	}
}
