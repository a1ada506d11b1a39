// Package text has the ops on strings: splitting and joining, regular expressions, hashing, Unicode and formatting.
//
// A result is a part of its operand wherever it can be. Other results are cut from shared blocks of memory, so that
// no op allocates for each element.
package text

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("StringLower", changeCase(lower))
	r.Add("StringUpper", changeCase(upper))
	r.Add("StringStrip", strip)
	r.Add("StringLength", length)
	r.Add("Substr", substring)
	r.Add("StringJoin", join)
	r.Add("ReduceJoin", reduceJoin)
	r.Add("UnsortedSegmentJoin", segmentJoin)
	r.Add("StringSplit", splitAtBytes)
	r.Add("StringSplitV2", splitAtText)
	r.Add("StringNGrams", ngrams)
	r.Add("RegexReplace StaticRegexReplace", regexReplace)
	r.Add("RegexFullMatch StaticRegexFullMatch", regexFullMatch)
	r.Add("StringToHashBucket StringToHashBucketFast StringToHashBucketStrong", hashBucket)
	r.Add("Fingerprint", fingerprintRows)
	r.Add("AsString", asString)
	r.Add("StringFormat", format)
	r.Add("EncodeBase64", encodeBase64)
	r.Add("DecodeBase64", decodeBase64)
	r.Add("UnicodeDecode UnicodeDecodeWithOffsets", unicodeDecode)
	r.Add("UnicodeEncode", unicodeEncode)
	r.Add("UnicodeTranscode", unicodeTranscode)
	r.Add("UnicodeScript", unicodeScript)
}

// stringCost is the work that Call.For is told one short string takes.
const stringCost = 32

// elementwise returns the kernel that applies a function to ranges of strings, in parallel if there are many.
func elementwise[Out any](apply func(out []Out, in []string)) ops.Kernel {
	body := func(c *ops.Call, lo, hi int) { apply(dense.Data[Out](c.Out[0])[lo:hi], texts(c.In[0])[lo:hi]) }
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, Run: func(c *ops.Call) error {
		c.For(c.In[0].Len(), stringCost, body)
		return nil
	}}
}

// convertEach returns the kernel that makes a string of each string, and may fail.
func convertEach(convert func(dst []byte, text string) ([]byte, error)) ops.Kernel {
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, Run: func(c *ops.Call) (err error) {
		in, out := texts(c.In[0]), texts(c.Out[0])
		memory := slab{hint: totalLen(in)}
		for i, text := range in {
			built, err := convert(memory.open(), text)
			if err != nil {
				return ops.Invalidf("element %d: %v", i, err)
			}
			out[i] = memory.seal(built)
		}
		return nil
	}}
}

func texts(t *dense.Tensor) []string { return dense.Data[string](t) }

func totalLen(texts []string) (total int) {
	for _, text := range texts {
		total += len(text)
	}
	return total
}

// oneString returns an operand that must be a single string.
func oneString(t *dense.Tensor, name string) (string, error) {
	if t.Rank() != 0 {
		return "", ops.Invalidf("%s must be a scalar, and has the shape %v", name, t.Shape())
	}
	return texts(t)[0], nil
}

// rowSplits returns the boundaries that divide a number of values into rows.
func rowSplits(t *dense.Tensor, values int) ([]int, error) {
	splits := t.Ints()
	if len(splits) == 0 || splits[0] != 0 || splits[len(splits)-1] != values {
		return nil, ops.Invalidf("the row splits must run from 0 to %d, the number of values", values)
	}
	for i := 1; i < len(splits); i++ {
		if splits[i] < splits[i-1] {
			return nil, ops.Invalidf("the row splits must not fall, and split %d is %d after %d",
				i, splits[i], splits[i-1])
		}
	}
	return splits, nil
}
