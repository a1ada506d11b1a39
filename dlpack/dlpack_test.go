package dlpack_test

import (
	"context"
	"slices"
	"testing"
	"unsafe"

	"github.com/tenon-ml/tenon/dlpack"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func matrix(elements []float32) *dlpack.Tensor {
	return &dlpack.Tensor{
		Data: unsafe.Pointer(&elements[0]), Device: dlpack.Device{Type: dlpack.CPU}, Rank: 2, Shape: &[]int64{2, 2}[0],
		DType: dlpack.DType{Code: dlpack.Float, Bits: 32, Lanes: 1},
	}
}

func TestTheLayoutIsThatOfC(t *testing.T) {
	var d dlpack.Tensor
	got := []uintptr{
		unsafe.Offsetof(d.Device), unsafe.Offsetof(d.Rank), unsafe.Offsetof(d.DType), unsafe.Offsetof(d.Shape),
		unsafe.Offsetof(d.Strides), unsafe.Offsetof(d.ByteOffset), unsafe.Sizeof(d),
	}
	if want := []uintptr{8, 16, 20, 24, 32, 40, 48}; unsafe.Sizeof(d.Data) == 8 && !slices.Equal(got, want) {
		t.Errorf("the offsets are %v, want %v", got, want)
	}
}

func TestDTypesGoBothWaysWithoutACopy(t *testing.T) {
	for dtype, want := range map[tensor.DType][2]uint8{
		tensor.Float16: {2, 16}, tensor.Float32: {2, 32}, tensor.Float64: {2, 64}, tensor.Bfloat16: {4, 16},
		tensor.Int8: {0, 8}, tensor.Int16: {0, 16}, tensor.Int32: {0, 32}, tensor.Int64: {0, 64},
		tensor.Uint8: {1, 8}, tensor.Uint16: {1, 16}, tensor.Uint32: {1, 32}, tensor.Uint64: {1, 64},
		tensor.Bool: {6, 8}, tensor.Complex64: {5, 64}, tensor.Complex128: {5, 128},
	} {
		for _, shape := range [][]int{{}, {2, 0}, {2, 1, 3}} {
			zeros, _ := tensor.Zeros(dtype, shape...)
			out, releaseOut, err := dlpack.Export(eager.Wrap(zeros))
			if err != nil {
				t.Fatal(err)
			}
			h, releaseIn, err := dlpack.Import(out, releaseOut)
			if err != nil {
				t.Fatal(err)
			}
			again, release, _ := dlpack.Export(h)
			if out.DType != (dlpack.DType{Code: want[0], Bits: want[1], Lanes: 1}) || h.DType() != dtype ||
				!slices.Equal(h.Shape(), shape) || again.Data != out.Data || (out.Data == nil) != (zeros.Len() == 0) {
				t.Errorf("%v %v went out as %+v, and came back as %v", dtype, shape, out, h)
			}
			release()
			releaseIn()
		}
	}
}

func TestTheDeleterRunsOnceAfterTheLastUse(t *testing.T) {
	deleted := 0
	theirs := matrix([]float32{0, 1, 2, 3, 4})
	theirs.ByteOffset = 4
	h, releaseIn, err := dlpack.Import(theirs, func() { deleted++ })
	if err != nil {
		t.Fatal(err)
	}
	out, releaseOut, _ := dlpack.Export(h)
	releaseIn()
	releaseIn()
	if strides := unsafe.Slice(out.Strides, 2); deleted != 0 || *(*float32)(out.Data) != 1 || strides[0] != 2 {
		t.Errorf("while exported: %d deletions, %+v", deleted, out)
	}
	releaseOut()
	releaseOut()
	if _, _, err := dlpack.Export(h); deleted != 1 || status.CodeOf(err) != status.FailedPrecondition {
		t.Errorf("after the release: %d deletions, and %v", deleted, err)
	}
}

func TestMisalignedElementsAreCopied(t *testing.T) {
	deleted, theirs := 0, matrix([]float32{0, 0, 0, 0, 1})
	theirs.ByteOffset = 1
	h, _, err := dlpack.Import(theirs, func() { deleted++ })
	if got, _ := eager.Data[float32](h); err != nil || deleted != 1 || !slices.Equal(got, make([]float32, 4)) {
		t.Errorf("got %v, %v, after %d deletions", got, err, deleted)
	}
}

func TestAnExportOutlivesItsStep(t *testing.T) {
	s := eager.NewScope(context.Background())
	var exported []*float32
	for _, x := range []float32{1, 2} {
		if err := s.Step(func(s *eager.Scope) error {
			out, release, err := dlpack.Export(op.Neg(s, x))
			if err == nil {
				t.Cleanup(release)
				exported = append(exported, (*float32)(out.Data))
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	if *exported[0] != -1 || *exported[1] != -2 {
		t.Errorf("got %v and %v", *exported[0], *exported[1])
	}
}

func TestRefusals(t *testing.T) {
	for name, spoil := range map[string]func(*dlpack.Tensor){
		"device":   func(d *dlpack.Tensor) { d.Device.Type = 2 },
		"width":    func(d *dlpack.Tensor) { d.DType.Bits = 24 },
		"no dtype": func(d *dlpack.Tensor) { d.DType = dlpack.DType{} },
		"lanes":    func(d *dlpack.Tensor) { d.DType.Lanes = 4 },
		"rank":     func(d *dlpack.Tensor) { d.Rank = -1 },
		"no shape": func(d *dlpack.Tensor) { d.Shape = nil },
		"size":     func(d *dlpack.Tensor) { *d.Shape = -2 },
		"no data":  func(d *dlpack.Tensor) { d.Data = nil },
		"strides":  func(d *dlpack.Tensor) { d.Strides = &[]int64{1, 2}[0] },
	} {
		theirs := matrix(make([]float32, 4))
		spoil(theirs)
		_, _, err := dlpack.Import(theirs, func() { t.Errorf("%s: the deleter was called", name) })
		if status.CodeOf(err) != status.InvalidArgument {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, h := range []*eager.Handle{nil, eager.Wrap(tensor.Scalar("text"))} {
		if _, _, err := dlpack.Export(h); status.CodeOf(err) != status.InvalidArgument {
			t.Errorf("exporting %v: got %v", h, err)
		}
	}
}
