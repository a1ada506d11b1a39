package tensorio

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

const counting = "x=float32 [2,3] [[0.0,1.0,2.0],[3.0,4.0,5.0]]"

func TestReadNPY(t *testing.T) {
	const words = `x=string [2,2] [["a","Köln"],["","日本"]]`
	floats, texts := anyX(dense.Float32), anyX(dense.String)
	readings := []reading{
		{name: "big_c8", inputs: anyX(dense.Complex128), want: "x=complex128 [2] [[1.0,2.0],[3.0,-4.0]]"},
		{name: "fortran", inputs: anyX(dense.Int8), want: "x=int8 [2,3,2] [[[0,1],[2,3],[4,5]],[[6,7],[8,9],[10,11]]]"},
		{name: "f8", inputs: anyX(dense.Int32), want: "x=int32 [2,3] [[0,1,2],[3,4,5]]"},
		{name: "bool", inputs: anyX(dense.Bool), want: "x=bool [2] [true,false]"},
		{name: "scalar", inputs: floats, want: "x=float32 [] 2.5"},
		{name: "empty", inputs: floats, want: "x=float32 [0,3] []"},
		{name: "unicode", inputs: texts, want: words},
		{name: "unicode_big_fortran", inputs: texts, want: words},
		{name: "bytes", inputs: texts, want: `x=string [2] ["a\u0000b",{"b64": "/w=="}]`},
		{name: "huge", inputs: anyX(dense.Uint32), want: "x=uint32 [2] [1,2147483648]"},
		{name: "huge", inputs: anyX(dense.Int32), fault: `input "x": element [1]: 2147483648 doesn't fit int32`},
		{name: "huge", inputs: anyX(dense.Float16), fault: "doesn't fit float16"},
		{name: "scalar", inputs: anyX(dense.Int64), fault: "2.5, which is not a whole number"},
		{name: "i8", inputs: anyX(dense.Bool), fault: "element [0,2]: 2 doesn't fit bool"},
		{name: "big_c8", inputs: floats, fault: "want float32, got complex64 [2]"},
		{name: "unicode", inputs: floats, fault: "want float32, got string [2,2]"},
		{name: "objects", inputs: texts, fault: "astype"},
		{name: "records", inputs: floats, fault: "record array"},
		{name: "dates", inputs: floats, fault: `"M8[D]"`},
		{name: "f4", inputs: []Input{input("a", dense.Float32), input("b", dense.Float32)},
			fault: `"a", "b"; say which`},
		{name: "f4", inputs: append([]Input{{Key: "a", Optional: true}}, floats...), want: counting},
	}
	for name := range strings.FieldsSeq("f8 f4 f2 i8 u1 big_f4 big_i2 version2 version3") {
		readings = append(readings, reading{name: name, inputs: floats, want: counting})
	}
	for i := range readings {
		readings[i].data = string(fixture(t, readings[i].name+".npy"))
	}
	whole := string(fixture(t, "f4.npy"))
	checkReadings(t, "a.npy", append(readings,
		reading{name: "letter", data: strings.Replace(whole, "'<f4'", "'<f' ", 1), inputs: floats, want: counting},
		reading{
			name: "name", inputs: floats, want: counting,
			data: strings.NewReplacer("'<f4'", "'float32'", "}    ", "}").Replace(whole),
		},
		reading{name: "cut", data: whole[:len(whole)-1], inputs: floats, fault: "needs 24 bytes, and the file has 23"},
		reading{name: "cut header", data: whole[:40], inputs: floats, fault: "DATA_LOSS"},
		reading{name: "two", data: whole + whole, inputs: floats, fault: "several arrays"},
		reading{name: "text", data: "1 2 3", inputs: floats, fault: "not a NumPy file"},
		reading{name: "pointer", data: "version https://git-lfs.github.com/spec/v1", inputs: floats,
			fault: "git lfs pull"},
		reading{
			name: "vast", data: strings.Replace(whole, "(2, 3), }          ", "(99999999999, 3), }", 1), inputs: floats,
			fault: "the file has 24",
		},
	))
}

func TestReadNPZ(t *testing.T) {
	named, unnamed := string(fixture(t, "named.npz")), string(fixture(t, "unnamed.npz"))
	corrupt := strings.Replace(named, "\x05\x00\x00\x00\x00\x00\x00\x00", "\x06\x00\x00\x00\x00\x00\x00\x00", 1)
	both := []Input{input("s", dense.String, open, 2), input("x", dense.Float32, open, 3)}
	const want = `s=string [2,2] [["a","Köln"],["","日本"]]; ` + counting
	checkReadings(t, "a.npz", []reading{
		{name: "by key", data: named, inputs: both, want: want, note: `match no input: "labels"`},
		{name: "by shape", data: unnamed, inputs: both, want: want, note: `"arr_1" for "x"`},
		{name: "unclear", data: unnamed, inputs: append(both, input("y", dense.Int32, 2, 3)), fault: "name the arrays"},
		{name: "other keys", data: named, inputs: []Input{input("y", dense.Int32, 2, 3)}, fault: `"x", "s", "labels"`},
		{name: "cut", data: named[:300], inputs: both, fault: "DATA_LOSS"},
		{name: "corrupt", data: corrupt, inputs: both, fault: "checksum"},
	})
}

func TestWriteNPYAsNumPyDoes(t *testing.T) {
	for name := range strings.FieldsSeq("f8 f4 f2 i8 u1 bool scalar empty bytes") {
		want := fixture(t, name+".npy")
		tensor, err := decodeNPY(want)
		if err != nil {
			t.Fatal(err)
		}
		var got bytes.Buffer
		if err := WriteNPY(&got, tensor); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%s: got %q, %v, want %q", name, got.Bytes(), err, want)
		}
	}
}

func TestWriteNPYOfWhatNumPyLacks(t *testing.T) {
	var out bytes.Buffer
	if err := WriteNPY(&out, dense.Vector("a\x00")); err == nil || out.Len() > 0 {
		t.Errorf("a string that ends in a zero byte gave %q, %v", out.Bytes(), err)
	}
	if err := WriteNPY(&out, dense.Vector(dense.ToBF16(1.5), dense.ToBF16(float32(math.Inf(-1))))); err != nil {
		t.Fatal(err)
	}
	got, err := decodeNPY(out.Bytes())
	if err != nil || !dense.Identical(got, dense.Vector(1.5, float32(math.Inf(-1)))) {
		t.Errorf("bfloat16 came back as %v, %v", got, err)
	}
}
