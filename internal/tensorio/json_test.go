package tensorio

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

func TestReadJSONForms(t *testing.T) {
	const (
		rows = "[[0, 1, 2], [3, 4.0, 5e0]]"
		pair = `n=int64 [2] [1,2]; s=string [2,1] [["a"],["b"]]`
	)
	one := x(dense.Float32, open, 3)
	two := []Input{input("n", dense.Int64, open), input("s", dense.String, open, 1)}
	keras := []Input{input("inputs", dense.Int32, open), input("inputs_1", dense.Int32, open)}
	const kerasWant = "inputs=int32 [1] [1]; inputs_1=int32 [1] [2]"
	checkReadings(t, "a.json", []reading{
		{name: "bare", data: rows, inputs: one, want: counting},
		{name: "marked", data: "\ufeff" + rows + "\r\n", inputs: one, want: counting},
		{name: "by key", data: `{"x": ` + rows + `}`, inputs: one, want: counting},
		{name: "by tensor", data: `{"x:0": ` + rows + `}`, inputs: one, want: counting},
		{name: "bare rows", data: `{"signature_name": "s", "instances": ` + rows + `}`, inputs: one, want: counting},
		{name: "bare columns", data: `{"inputs": ` + rows + `}`, inputs: one, want: counting},
		{name: "rows", data: `{"instances": [{"n": 1, "s": ["a"]}, {"s": ["b"], "n": 2}]}`, inputs: two, want: pair},
		{name: "records", data: `[{"n": 1, "s": ["a"]}, {"s": ["b"], "n": 2}]`, inputs: two, want: pair},
		{name: "columns", data: `{"inputs": {"n": [1, 2], "s": [["a"], ["b"]], "z": {}}}`, inputs: two, want: pair,
			note: `"z"`},
		{name: "key inputs", data: `{"inputs": [1], "inputs_1": [2]}`, inputs: keras, want: kerasWant},
		{name: "key inputs in columns", data: `{"inputs": {"inputs": [1], "inputs_1": [2]}}`, inputs: keras,
			want: kerasWant},
		{name: "both forms", data: `{"inputs": [], "instances": []}`, inputs: one, fault: "both"},
		{name: "no rows", data: `{"instances": []}`, inputs: one, fault: "empty"},
		{name: "wrong key", data: `{"y": 1}`, inputs: one, fault: `the keys are "y", and the inputs "x"`},
		{name: "key twice", data: `{"x": 1, "x": 2}`, inputs: one, fault: "comes twice"},
		{name: "row lacks key", data: `[{"n": 1, "s": ["a"]}, {"n": 2}]`, inputs: two,
			fault: `column 24: every example must have "s"`},
		{name: "row adds key", data: `[{"n": 1}, {"n": 2, "s": ["a"]}]`, inputs: two,
			fault: `every example must have "s"`},
		{name: "no name", data: "[1]", inputs: two, fault: "say which"},
		{name: "lines", data: "[1]\n[2]", inputs: one, fault: ".jsonl"},
		{name: "comment", data: "// rows\n[1]", inputs: two, fault: `want a JSON value, got "//"`},
	})
	checkReadings(t, "a.jsonl", []reading{
		{name: "lines", data: "[0,1,2]\n\n[3,4,5]\n", inputs: one, want: counting},
		{name: "one list", data: "[\n{\"x\": [0,1,2]},\n{\"x\": [3,4,5]}\n]", inputs: one, want: counting},
		{name: "comment", data: "// rows\n{}", inputs: two, fault: `want a JSON object, got "//"`},
	})
}

func TestReadJSONValues(t *testing.T) {
	floats, texts := anyX(dense.Float32), anyX(dense.String)
	checkReadings(t, "a.json", []reading{
		{name: "tokens", data: "[NaN, Infinity, -Infinity, -0.0]", inputs: floats,
			want: "x=float32 [4] [NaN,Infinity,-Infinity,-0.0]"},
		{name: "rounded once", data: "1.00000005960464477539062500001", inputs: floats, want: "x=float32 [] 1.0000001"},
		{
			name: "exact", data: "[9007199254740993, -9223372036854775808, 9007199254740993.0, 1e3]",
			inputs: anyX(dense.Int64),
			want:   "x=int64 [4] [9007199254740993,-9223372036854775808,9007199254740993,1000]",
		},
		{name: "unsigned", data: "18446744073709551615", inputs: anyX(dense.Uint64),
			want: "x=uint64 [] 18446744073709551615"},
		{name: "bool", data: "[true, 0]", inputs: anyX(dense.Bool), want: "x=bool [2] [true,false]"},
		{name: "complex", data: "[[1, 2]]", inputs: anyX(dense.Complex64), want: "x=complex64 [1] [[1.0,2.0]]"},
		{name: "strings", data: `["\ud83d\ude00\n", {"b64": "/w=="}]`, inputs: texts,
			want: `x=string [2] ["😀\n",{"b64": "/w=="}]`},
		{name: "bare bytes", data: `{"b64": "YQ"}`, inputs: texts, want: `x=string [] "a"`},
		{name: "empty", data: "[]", inputs: x(dense.Float32, open, 3), want: "x=float32 [0,3] []"},
		{name: "empty rows", data: "[[], []]", inputs: floats, want: "x=float32 [2,0] [[],[]]"},
		{name: "short row", data: "[[1, 2],\n [3]]", inputs: floats, fault: "line 2, column 4: the lists are uneven"},
		{name: "empty row", data: "[[1], []]", inputs: floats, fault: "uneven"},
		{name: "after empty row", data: "[[], [1]]", inputs: floats, fault: "uneven"},
		{name: "deeper", data: "[1, [2]]", inputs: floats, fault: "column 5: the lists are uneven"},
		{name: "shallower", data: "[[1], 2]", inputs: floats, fault: "column 7: want a list"},
		{name: "null", data: "[1, null]", inputs: floats, fault: `column 5: want float32, got "null"`},
		{name: "quoted", data: `["1"]`, inputs: floats, fault: "without quotes"},
		{name: "trailing comma", data: "[1,]", inputs: floats, fault: `got "]"`},
		{name: "cut", data: "[[1, 2", inputs: floats, fault: "the end of the text"},
		{name: "too large", data: "[1e39]", inputs: floats, fault: "doesn't fit float32"},
		{name: "past int64", data: "[9223372036854775808]", inputs: anyX(dense.Int64), fault: "doesn't fit int64"},
		{name: "negative", data: "[-1]", inputs: anyX(dense.Uint8), fault: "-1 doesn't fit uint8"},
		{name: "fraction", data: "[1.5]", inputs: anyX(dense.Int32), fault: "not a whole number"},
		{name: "half a pair", data: `["\udc80"]`, inputs: texts, fault: "surrogate"},
		{name: "latin-1", data: "[\"K\xf6ln\"]", inputs: texts, fault: "not UTF-8"},
		{name: "bad base64", data: `[{"b64": "*"}]`, inputs: texts, fault: "base64"},
		{name: "lone real", data: "[1, 2, 3]", inputs: anyX(dense.Complex64), fault: "[real, imaginary]"},
		{name: "deep", data: strings.Repeat("[", 1e6), inputs: floats, fault: "nested deeper"},
	})
}

func TestSignatureOf(t *testing.T) {
	for data, want := range map[string]string{
		`{"instances": [1], "signature_name": "a"}`: "a", `{"signature_name": "a"}`: "", `{"inputs": 1}`: "", "[": "",
	} {
		if got := SignatureOf("a.json", []byte(data)); got != want {
			t.Errorf("%s: got %q, want %q", data, got, want)
		}
	}
}

func TestWriteJSONObject(t *testing.T) {
	var got strings.Builder
	err := WriteJSONObject(&got, Tensors{
		"b": dense.Of([]float32{555557.5, 1, 1e-7, 3e20}, 2, 2), "a\"": dense.Scalar("x\ty"),
		"c": dense.Of([]int32{1, 2}, 1, 2),
	})
	want := `{
  "a\"": "x\u0009y",
  "b": [
    [555557.5, 1.0],
    [1e-07, 3e+20]
  ],
  "c": [[1, 2]]
}
`
	if err != nil || got.String() != want {
		t.Errorf("got %s, %v, want %s", got.String(), err, want)
	}
}

func TestFormatsKeepEveryBit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for dtype := dense.Float32; dtype.Valid(); dtype++ {
		if !dtype.IsPlain() || dtype == dense.Bool {
			continue
		}
		want, err := dense.New(dtype, dense.Shape{5, 40, 3})
		if err != nil {
			t.Fatal(err)
		}
		for i := range want.Bytes() {
			want.Bytes()[i] = byte(random.Uint32())
		}
		floats := want
		if dtype.IsComplex() {
			floats = partsOf(want)
		}
		for i := range floats.Len() {
			if floats.DType().IsFloat() && math.IsNaN(floats.Float(i)) { // JSON has only one NaN.
				floats.SetFloat(i, 0)
			}
		}
		for name, write := range map[string]func(io.Writer, *dense.Tensor) error{
			"a.json": WriteJSON, "a.npy": WriteNPY, "a.pb": WriteProto,
		} {
			var data bytes.Buffer
			if err := write(&data, want); err != nil {
				t.Fatal(err)
			}
			got, err := (&Reader{Inputs: anyX(dtype)}).Read(name, data.Bytes())
			if err != nil || !dense.Identical(got["x"], want) {
				t.Errorf("%v changed in %s: %v", dtype, name, err)
			}
		}
	}
}
