package numeral

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

func TestSettersFollowTensorFlow(t *testing.T) {
	for _, c := range []struct {
		dtype   dense.DType
		valid   map[string]float64
		invalid []string
	}{
		{dense.Float32, map[string]float64{
			"0x1A": 26, "0x1.8p1": 3, "-0x10": -16, "Infinity": math.Inf(1), "-1e39": math.Inf(-1), "1e-400": 0,
			"-NaN": math.NaN(), "nan(1)": math.NaN(), "\t1\n": 1, "+2.": 2, "-.5": -0.5,
		}, []string{"", " ", "1_0", "0x1_0", "+ 1", "+-1", "1e", ".", "1f", "nanx", "nan(", "\u00a01"}},
		{dense.Int32, map[string]float64{"+1": 1, "-0": 0, " 007 ": 7, "-2147483648": math.MinInt32},
			[]string{"0x10", "2147483648", "1.0", "- 1", "1_0"}},
		{dense.Uint32, map[string]float64{"+1": 1, "2147483648": 1 << 31}, []string{"-0", "++1", "4294967296"}},
	} {
		set := SetterFor(c.dtype)
		out, err := dense.New(c.dtype, dense.Shape{1})
		if err != nil {
			t.Fatal(err)
		}
		for text, want := range c.valid {
			ok := set(out, 0, text)
			if got := out.Float(0); !ok || got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
				t.Errorf("%v %q: got %v, %v; want %v", c.dtype, text, got, ok, want)
			}
		}
		for _, text := range c.invalid {
			if set(out, 0, text) {
				t.Errorf("%q was taken as %v", text, c.dtype)
			}
		}
	}
}
