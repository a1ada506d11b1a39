package text

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fingerprint"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

type tensors = []*dense.Tensor

var (
	str   = dense.Scalar[string]
	strs  = dense.Vector[string]
	i32   = dense.Scalar[int32]
	i32s  = dense.Vector[int32]
	i64s  = dense.Vector[int64]
	abcd  = dense.Of([]string{"a", "b", "c", "d"}, 2, 2)
	chars = ops.Attrs{"unit": "UTF8_CHAR"}
)

// example is a case whose results are TensorFlow's. Those that are nil are not compared.
type example struct {
	op       string
	attrs    ops.Attrs
	in, want tensors
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.op, func(t *testing.T) {
			got := opstest.New(t, Register).Run(e.op, e.attrs, e.in...)
			for i, want := range e.want {
				if want != nil {
					opstest.Equal(t, got[i], want)
				}
			}
		})
	}
}

func TestCaseAndSubstrings(t *testing.T) {
	unicode := ops.Attrs{"encoding": "utf-8"}
	check(t, []example{
		{"StringLower", nil, tensors{strs("@AZ[ É", "same")}, tensors{strs("@az[ É", "same")}},
		{"StringLower", unicode, tensors{strs("İ ΟΔΟΣ Σ ẞ", "A\xff\xe2\x82B", "AB")},
			tensors{strs("i\u0307 οδος σ ß", "a\ufffd\ufffdb", "ab")}},
		{"StringUpper", unicode, tensors{str("ß ŉ ǆ ﬁ ά ɤ\x00a")}, tensors{str("SS ʼN Ǆ FI Ά \ua7cb")}},
		{"Substr", nil, tensors{str("abc"), i32s(3, 1, -1), i32s(1, -1, 9)}, tensors{strs("", "bc", "c")}},
		{"Substr", chars, tensors{str("aé日z"), i32s(4, 1, -3, 1), i32s(1, -1, 2, 9)},
			tensors{strs("", "", "é日", "é日z")}},
		{"Substr", nil, tensors{dense.Of([]string{"ab", "cd"}, 2, 1), i32s(0, 1), i32s(1, 1)}, tensors{abcd}},
	})
}

func TestJoinsAndSplits(t *testing.T) {
	dash := ops.Attrs{"separator": "-"}
	check(t, []example{
		{"ReduceJoin", nil, tensors{abcd, i32s(1, 0)}, tensors{str("abcd")}},
		{"ReduceJoin", nil, tensors{abcd, i32s(0, 1)}, tensors{str("acbd")}},
		{"ReduceJoin", nil, tensors{abcd, i32s()}, tensors{abcd}},
		{"ReduceJoin", dash, tensors{dense.Of([]string{}, 2, 0), i32(1)}, tensors{strs("", "")}},
		{"StringJoin", dash, tensors{str("x"), strs("a", "")}, tensors{strs("x-a", "x-")}},
		{"UnsortedSegmentJoin", dash, tensors{strs("", "a", "", "b"), i32s(1, 1, 1, 1), i32(2)},
			tensors{strs("", "a--b")}},
		{"StringSplit", ops.Attrs{"skip_empty": false}, tensors{strs("", ",a;"), str(",;")},
			tensors{dense.Of([]int64{1, 0, 1, 1, 1, 2}, 3, 2), strs("", "a", ""), i64s(2, 3)}},
		{"StringSplitV2", ops.Attrs{"maxsplit": 1}, tensors{strs("", " a b  c ", "a"), str("")},
			tensors{nil, strs("a", "b  c ", "a", ""), i64s(3, 2)}},
		{"StringSplitV2", ops.Attrs{"maxsplit": 0}, tensors{strs("", "a,b,"), str(",")},
			tensors{nil, strs("", "a,b,")}},
	})
}

func gramAttrs(pad int, preserve bool, widths ...int) ops.Attrs {
	return ops.Attrs{"separator": " ", "left_pad": "L", "right_pad": "R", "ngram_widths": widths, "pad_width": pad,
		"preserve_short_sequences": preserve}
}

func TestNGrams(t *testing.T) {
	a := tensors{strs("a"), i64s(0, 1)}
	check(t, []example{
		{"StringNGrams", gramAttrs(-1, false, 3), tensors{strs(), i64s(0, 0)}, tensors{strs(), i64s(0, 0)}},
		{"StringNGrams", gramAttrs(-1, false, 3), tensors{strs("a"), i64s(0, 0, 1)},
			tensors{strs("L L R", "L R R", "L L a", "L a R", "a R R"), i64s(0, 2, 5)}},
		{"StringNGrams", gramAttrs(1, true, 5), a, tensors{strs("L a R")}},
		{"StringNGrams", gramAttrs(2, true), a, tensors{strs("L L a R R")}},
		{"StringNGrams", gramAttrs(5, false, 2, 1), a, tensors{strs("L a", "a R", "a")}},
	})
}

func TestFormatting(t *testing.T) {
	as := func(value *dense.Tensor, attrs ops.Attrs, want string) example {
		return example{"AsString", attrs, tensors{value}, tensors{str(want)}}
	}
	show := func(value *dense.Tensor, edge int, want string) example {
		return example{"StringFormat", ops.Attrs{"summarize": edge}, tensors{value}, tensors{str(want)}}
	}
	cube := make([]int32, 27)
	for i := range cube {
		cube[i] = int32(i)
	}
	f := dense.Scalar[float64]
	check(t, []example{
		as(dense.Scalar(true), ops.Attrs{"width": 7}, "true"),
		as(str("ab"), ops.Attrs{"width": 5, "fill": "0"}, "   ab"),
		as(i32(3), ops.Attrs{"width": 4, "fill": "-"}, "3   "),
		as(i32(3), ops.Attrs{"width": 4, "fill": "+"}, "  +3"),
		as(i32(-3), ops.Attrs{"width": 4, "fill": "0"}, "-003"),
		as(dense.Scalar[int64](math.MinInt64), nil, "-9223372036854775808"),
		as(dense.Scalar[uint8](3), ops.Attrs{"fill": "+"}, "3"),
		as(f(math.Inf(1)), ops.Attrs{"width": 6, "fill": "0"}, "   inf"),
		as(f(3), ops.Attrs{"fill": "#", "shortest": true}, "3.00000"),
		as(f(3), ops.Attrs{"fill": "#", "precision": 0}, "3."),
		as(f(1234567), ops.Attrs{"shortest": true}, "1.23457e+06"),
		as(f(100000), ops.Attrs{"shortest": true}, "100000"),
		as(dense.Scalar(1+2i), ops.Attrs{"width": 9, "precision": 1}, "(      1.0,      2.0)"),
		show(dense.Vector[float32](1e-7, 123456789, 0.1, 1./3), 3, "[1e-07 123456792 0.1 0.333333343]"),
		show(dense.Vector(1./3, 1e20), -1, "[0.33333333333333331 1e+20]"),
		show(strs("a\"b\né", "'"), 3, `["a\"b\né" "\'"]`),
		show(dense.Vector(true, false), 3, "[1 0]"),
		show(dense.Of(cube, 3, 3, 3), 1,
			"[[[0 ... 2]\n  ...\n  [6 ... 8]]\n\n ...\n\n [[18 ... 20]\n  ...\n  [24 ... 26]]]"),
		show(dense.Of(cube[:0], 2, 0), 3, "[\n ...]"),
		show(i32s(1, 2, 3), 0, "[ ...]"),
		{"DecodeBase64", nil, tensors{strs("YQ", "YQ==", "YR", "YWI=", "")}, tensors{strs("a", "a", "a", "ab", "")}},
	})
}

func TestUnicode(t *testing.T) {
	decode := func(encoding, text string, points []int32, starts ...int64) example {
		attrs := ops.Attrs{"input_encoding": encoding, "replacement_char": 63, "replace_control_characters": false}
		want := tensors{nil, i32s(points...), i64s(starts...)}
		return example{"UnicodeDecodeWithOffsets", attrs, tensors{strs(text)}, want}
	}
	encode := func(errors, want string) example {
		attrs := ops.Attrs{"output_encoding": "UTF-8", "errors": errors, "replacement_char": 63}
		return example{"UnicodeEncode", attrs, tensors{i32s(97, 0xd800, 0xfffe, -1), i64s(0, 4)}, tensors{strs(want)}}
	}
	check(t, []example{
		decode("utf8", "a\xe2\x82b\xf0\x9f\x98", []int32{97, 63, 98, 63}, 0, 1, 3, 4),
		decode("UTF-8", "\xed\xa0\x80\ufffd", []int32{63, 63, 63, 0xfffd}, 0, 1, 2, 3),
		decode("UTF-16", "\xff\xfea\x00", []int32{97}, 0),
		decode("UTF-16-BE", "\xfe\xff\xd8\x00\x00a\x00", []int32{0xfeff, 63, 97, 63}, 0, 2, 4, 6),
		decode("UTF-32-BE", "\x00\x11\x00\x00\x00\x00", []int32{63, 63}, 0, 4),
		decode("latin1", "\x80\xe9", []int32{128, 233}, 0, 1),
		decode("US-ASCII", "a\xe9", []int32{97, 63}, 0, 1),
		decode("windows-1252", "\x80\x81", []int32{0x20ac, 129}, 0, 1),
		encode("replace", "a???"),
		encode("ignore", "a\ufffd\ufffe"),
		{"UnicodeTranscode", ops.Attrs{"input_encoding": "UTF-8", "output_encoding": "UTF-16-BE", "errors": "ignore",
			"replace_control_characters": true}, tensors{str("\x01😀\x7f")}, tensors{str("\xd8\x3d\xde\x00\x00\x7f")}},
		{"UnicodeScript", nil, tensors{i32s(-1, 0, 'a', 0x300, 0x378, 0x10ffff, 0x110000)},
			tensors{i32s(-1, 0, 25, 1, 103, 103, -1)}},
	})
}

func TestBucketsAreRemainders(t *testing.T) {
	h, in := opstest.New(t, Register), make([]string, 2000)
	for i := range in {
		in[i] = strconv.Itoa(i)
	}
	for _, buckets := range []int64{1, 2, 7, 5000, 1 << 32, 1<<62 + 1, math.MaxInt64} {
		want := make([]int64, len(in))
		for i, text := range in {
			want[i] = int64(fingerprint.String(text) % uint64(buckets))
		}
		got := h.Run("StringToHashBucketFast", ops.Attrs{"num_buckets": buckets}, strs(in...))
		opstest.Equal(t, got[0], i64s(want...))
	}
}

func TestBadOperands(t *testing.T) {
	h := opstest.New(t, Register)
	for _, e := range []example{
		{op: "Substr", in: tensors{str("abc"), i32(4), i32(1)}},
		{op: "Substr", attrs: chars, in: tensors{str("é"), i32(-2), i32(1)}},
		{op: "StringJoin", in: tensors{strs("a"), strs("a", "b")}},
		{op: "ReduceJoin", in: tensors{abcd, i32s(0, -2)}},
		{op: "UnsortedSegmentJoin", in: tensors{strs("a"), i32s(-1), i32(1)}},
		{op: "StringNGrams", attrs: gramAttrs(0, false, 0), in: tensors{strs("a"), i64s(0, 1)}},
		{op: "StringNGrams", attrs: gramAttrs(0, false, 1), in: tensors{strs("a"), i64s(0, 2, 1)}},
		{op: "StringToHashBucketStrong", attrs: ops.Attrs{"num_buckets": 2, "key": []int{1}}, in: tensors{str("a")}},
		{op: "RegexReplace", in: tensors{str("a"), strs("a"), str("")}},
		{op: "DecodeBase64", in: tensors{str("YQ=")}},
		{op: "DecodeBase64", in: tensors{str("YQ\n")}},
		{op: "AsString", attrs: ops.Attrs{"fill": "x"}, in: tensors{i32(1)}},
		{op: "UnicodeDecode", attrs: ops.Attrs{"input_encoding": "nope"}, in: tensors{strs("a")}},
		{op: "UnicodeEncode", attrs: ops.Attrs{"output_encoding": "UTF-8"}, in: tensors{i32s(97), i64s(0, 2)}},
	} {
		h.Fails(status.InvalidArgument, e.op, e.attrs, e.in...)
	}
	h.Fails(status.OutOfRange, "ReduceJoin", nil, str("a"), i32(0))
	h.Fails(status.ResourceExhausted, "AsString", ops.Attrs{"width": math.MaxInt32}, i32s(make([]int32, 1<<16)...))
}

func TestSlabNeverRewritesAString(t *testing.T) {
	var memory slab
	var got, want []string
	for i := range 500 {
		text := strings.Repeat(string(rune('a'+i%26)), i*i%97)
		got, want = append(got, memory.seal(append(memory.open(), text...))), append(want, text)
	}
	opstest.Equal(t, strs(got...), strs(want...))
}
