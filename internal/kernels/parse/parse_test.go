package parse

import (
	"bytes"
	"compress/gzip"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func TestCSV(t *testing.T) {
	h := opstest.New(t, Register)
	got := h.Run("DecodeCSV", ops.Attrs{"na_value": "NA"}, strs(`a,`, `"NA",""`, "\"x,\"\"\n\", 2"), strs("D"), i64s(7))
	equal(t, got, strs("a", "D", "x,\"\n"), i64s(7, 7, 2))
	equal(t, h.Run("DecodeCSV", ops.Attrs{"select_cols": []int{1}}, strs(`a,b,c"`, "a,"), strs("D")), strs("b", "D"))
	equal(t, h.Run("DecodeCSV", ops.Attrs{"use_quote_delim": false}, str(`"a`), strs()), str(`"a`))
	for _, record := range []string{"", "a", "a,1,", `"a"b,1`, `a"b,1`, `"a,1`, `a,"`, "a,1\n", "a,x", ",1"} {
		h.Fails(status.InvalidArgument, "DecodeCSV", nil, str(record), strs(), i64s(7))
	}
}

func TestRawBytes(t *testing.T) {
	h := opstest.New(t, Register)
	bigEndian := func(dtype dense.DType) ops.Attrs { return ops.Attrs{"out_type": dtype, "little_endian": false} }
	equal(t, h.Run("DecodeRaw", bigEndian(dense.Complex64), str("\x3f\x80\x00\x00\x40\x00\x00\x00")),
		dense.Vector[complex64](1+2i))
	equal(t, h.Run("DecodeRaw", bigEndian(dense.Bool), str("\x00\x02")), dense.Vector(false, true))
	equal(t, h.Run("DecodeRaw", bigEndian(dense.Int32), strs("", "")), dense.Of([]int32{}, 2, 0))
	equal(t, h.Run("DecodePaddedRaw", bigEndian(dense.Int16), str("\x01\x02\x03"), dense.Scalar[int32](4)),
		dense.Vector[int16](258, 768))
	h.Fails(status.InvalidArgument, "DecodeRaw", bigEndian(dense.Uint8), strs("a", ""))
}

func TestCompressed(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte("ab")); err != nil || w.Close() != nil {
		t.Fatal("can't compress")
	}
	h, attrs, one := opstest.New(t, Register), ops.Attrs{"compression_type": "GZIP"}, packed.String()
	equal(t, h.Run("DecodeCompressed", attrs, strs(one+one, "")), strs("abab", ""))
	equal(t, h.Run("DecodeCompressed", nil, strs(one)), strs(one))
	h.Fails(status.DataLoss, "DecodeCompressed", attrs, str(one[:len(one)-3]))
	h.Fails(status.DataLoss, "DecodeCompressed", ops.Attrs{"compression_type": "ZLIB"}, str(one))
}

func TestSerializedTensorsHaveTensorFlowsBytes(t *testing.T) {
	h := opstest.New(t, Register)
	for want, value := range map[string]*dense.Tensor{
		"\x08\x07\x12\x04\x12\x02\x08\x02B\x01aB\x01b": strs("a", "b"),
		"\x08\x01\x12\x00\"\x04\x00\x00\x80?":          dense.Scalar[float32](1),
		"\x08\x01\x12\x02\x12\x00":                     f32s(),
	} {
		equal(t, h.Run("SerializeTensor", nil, value), str(want))
		equal(t, h.Run("ParseTensor", ops.Attrs{"out_type": value.DType()}, str(want)), value)
		h.Fails(status.InvalidArgument, "ParseTensor", ops.Attrs{"out_type": dense.Int8}, str(want))
	}
}

const exampleInJSON = `{"features": {"feature": {"s": {"bytes_list": {"value": ["YQ==", ""]}},
	"p": {"int64List": {"value": ["5", 134]}}, "f": {"floatList": {"value": [1.5]}}, "r": {}}}}`

func TestJSONExamples(t *testing.T) {
	h := opstest.New(t, Register)
	op, attrs, in := exampleOp(h.Run("DecodeJSONExample", nil, str(exampleInJSON))[0])
	equal(t, h.Run(op, attrs, in...)[1:6], strs("a", ""), i64s(2), dense.Scalar[float32](1.5), i64s(5, 134), i64s())
	for _, text := range []string{"", `{"x": 1}`, "{} {}", `{"features": {"feature": {"a": {"list": {}}}}}`} {
		h.Fails(status.InvalidArgument, "DecodeJSONExample", nil, str(text))
	}
}

func TestJSONExamplesAsTensorFlowSerialisesThem(t *testing.T) {
	h := opstest.New(t, Register)
	record := func(feature string) *dense.Tensor { return str(`{"features": {"feature": {"a": ` + feature + "}}}") }
	for feature, want := range map[string]string{
		`{"int64List": {"value": [1e2]}}`:                  "\n\x0b\n\t\n\x01a\x12\x04\x1a\x02\x08d",
		`{"int64List": {"value": ["1e2"]}}`:                "\n\x0b\n\t\n\x01a\x12\x04\x1a\x02\x08d",
		`{"int64List": {"value": [3.0]}}`:                  "\n\x0b\n\t\n\x01a\x12\x04\x1a\x02\x08\x03",
		`{"int64List": {"value": [null]}}`:                 "\n\x0b\n\t\n\x01a\x12\x04\x1a\x02\x08\x00",
		`{"floatList": null, "int64List": {"value": [1]}}`: "\n\x0b\n\t\n\x01a\x12\x04\x1a\x02\x08\x01",
		`{"floatList": null}`:                              "\n\x07\n\x05\n\x01a\x12\x00",
		`{"floatList": {}}`:                                "\n\t\n\x07\n\x01a\x12\x02\x12\x00",
	} {
		equal(t, h.Run("DecodeJSONExample", nil, record(feature)), str(want))
	}
	h.Fails(status.InvalidArgument, "DecodeJSONExample", nil, record(`{"int64List": {"value": [2.5]}}`))
}

func FuzzTextRecords(f *testing.F) {
	f.Add(`"a ""b""",0x1p3,-7`)
	f.Add(exampleInJSON)
	f.Fuzz(func(t *testing.T, record string) {
		survives(t, "DecodeCSV", nil, tensors{str(record), strs(), f32s(0), i64s(0)})
		survives(t, "DecodeCSV", ops.Attrs{"select_cols": []int{1}}, tensors{str(record), strs("")})
		survives(t, "DecodeJSONExample", nil, tensors{str(record)})
	})
}
