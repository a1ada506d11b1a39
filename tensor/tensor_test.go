package tensor_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func ExampleFromSlice() {
	pixels := []float32{0, 0.5, 1, 1, 0.5, 0}
	images, _ := tensor.FromSlice(pixels, -1, 1, 3)
	fmt.Println(images)
	// Output: float32 [2,1,3] {0 0.5 1 1 0.5 0}
}

func TestFromSliceSharesItsElementsButNotItsSizes(t *testing.T) {
	data, sizes := []int32{1, 2}, []int{2, 1}
	x, err := tensor.FromSlice(data, sizes...)
	if err != nil {
		t.Fatal(err)
	}
	sizes[0], x.Shape()[1] = 9, 9
	if back, _ := tensor.Data[int32](x); &back[0] != &data[0] || x.Shape().String() != "[2,1]" {
		t.Errorf("got %v", x)
	}
}

func TestSizesMustFit(t *testing.T) {
	six, _ := tensor.Zeros(tensor.Bool, 6)
	for _, sizes := range [][]int{{5}, {4, -1}, {-1, -1}, {-2, -3}, {0, -1}, {math.MaxInt, math.MaxInt, 6}} {
		if _, err := tensor.FromSlice(make([]bool, 6), sizes...); status.CodeOf(err) != status.InvalidArgument {
			t.Errorf("FromSlice with %v: %v", sizes, err)
		}
		if _, err := six.Reshape(sizes...); status.CodeOf(err) != status.InvalidArgument {
			t.Errorf("Reshape to %v: %v", sizes, err)
		}
	}
	if _, err := tensor.Zeros(tensor.Float32, 1<<30, 1<<30); err == nil {
		t.Error("a tensor larger than any memory was made")
	}
}

func TestFrom(t *testing.T) {
	type celsius float32
	for want, value := range map[string]any{
		"int64 [] {-3}":                     -3,
		"uint64 [1] {18446744073709551615}": []uint64{math.MaxUint64},
		"float32 [2,2] {1 2 3 4.5}":         [][]float32{{1, 2}, {3, 4.5}},
		"float32 [1] {20}":                  []celsius{20},
		"uint8 [1,2] {1 2}":                 [][2]uint8{{1, 2}},
		`string [2] {"a" "\xff"}`:           [][]byte{[]byte("a"), {0xff}},
		"bool [0,0] {}":                     [][]bool{},
		"float16 [1] {1.5}":                 []tensor.F16{tensor.NewF16(1.5)},
		"bfloat16 [] {256}":                 tensor.NewBF16(257),
		"complex64 [1] {(1+2i)}":            []complex64{1 + 2i},
		"int8 [17] {" + zeros(16) + "...}":  make([]int8, 17),
	} {
		if got, err := tensor.From(value); err != nil || got.String() != want {
			t.Errorf("From(%v) = %v, %v; want %s", value, got, err, want)
		}
	}
}

func zeros(n int) string { return strings.Repeat("0 ", n) }

func TestFromRefuses(t *testing.T) {
	type endless []endless
	for says, value := range map[string]any{
		"nil":                           nil,
		"[]interface {}":                []any{1},
		"endless":                       endless{},
		"slice at [1 0] has 1 elements": [][][]int{{{1, 2}}, {{3}}},
	} {
		if _, err := tensor.From(value); status.CodeOf(err) != status.InvalidArgument ||
			!strings.Contains(err.Error(), says) {
			t.Errorf("From(%v): got %v, want an error with %q", value, err, says)
		}
	}
}

func TestDataChecksItsType(t *testing.T) {
	quantised, _ := tensor.Zeros(tensor.Quint8, 2)
	if data, err := tensor.Data[uint8](quantised); err != nil || len(data) != 2 {
		t.Errorf("got %v, %v", data, err)
	}
	for _, x := range []*tensor.Tensor{nil, new(tensor.Tensor), tensor.Scalar[int32](1)} {
		if _, err := tensor.Data[float32](x); status.CodeOf(err) != status.InvalidArgument {
			t.Errorf("Data of %v: %v", x, err)
		}
	}
}

func TestAnotherTensorsShapeCanBeSpread(t *testing.T) {
	vector, _ := tensor.FromSlice([]int8{1})
	scalar, _ := tensor.FromSlice([]int8{1}, tensor.Scalar(true).Shape()...)
	if got := fmt.Sprint(vector.Shape(), scalar.Shape()); got != "[1] []" {
		t.Errorf("got the shapes %s", got)
	}
}
