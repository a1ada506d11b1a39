package wire

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

func TestTypedFieldsHoldEveryPlainDType(t *testing.T) {
	for dtype := dense.Float32; dtype <= dense.Uint64; dtype++ {
		if !dtype.IsPlain() {
			continue
		}
		want, _ := dense.New(dtype, dense.Shape{2, 1})
		if want.Bytes()[0] = 1; dtype != dense.Bool {
			want.Bytes()[len(want.Bytes())-1] = 0xc1
		}
		p, err := EncodeTyped(want)
		if err != nil || len(p.GetTensorContent()) > 0 || dtype == dense.Int8 && p.GetIntVal()[1] != -63 {
			t.Fatalf("%v: got %v, %v", dtype, p, err)
		}
		if got, err := DecodeTensor(p); err != nil || !dense.Identical(got, want) {
			t.Errorf("%v: %v was read as %v, %v", dtype, p, got, err)
		}
	}
}
