package text

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
)

// BenchmarkOps runs each op on 64 texts of 130 words, or on those words.
func BenchmarkOps(b *testing.B) {
	text := strings.Repeat("The film wasn't long, but it seemed to be. I liked its MUSIC! ", 10)
	documents, words := strs(slices.Repeat([]string{text}, 64)...), strs(slices.Repeat(strings.Fields(text), 64)...)
	splits := make([]int64, 65)
	for i := range splits {
		splits[i] = int64(i * words.Len() / 64)
	}
	for _, e := range []example{
		{op: "StringLower", in: tensors{documents}},
		{op: "StaticRegexReplace", attrs: ops.Attrs{"pattern": punctuation, "rewrite": ""}, in: tensors{documents}},
		{op: "StringSplit", in: tensors{documents, str(" ")}},
		{op: "StringSplitV2", in: tensors{documents, str("")}},
		{op: "StringNGrams", attrs: gramAttrs(0, false, 1, 2), in: tensors{words, i64s(splits...)}},
		{op: "StringToHashBucketFast", attrs: ops.Attrs{"num_buckets": 5000}, in: tensors{words}},
		{op: "StringToHashBucketStrong", attrs: ops.Attrs{"num_buckets": 5000, "key": []int{1, 2}}, in: tensors{words}},
		{op: "UnicodeDecode", attrs: ops.Attrs{"input_encoding": "UTF-8"}, in: tensors{documents}},
	} {
		b.Run(e.op, func(b *testing.B) { opstest.New(b, Register).Bench(b, e.op, e.attrs, e.in) })
	}
}
