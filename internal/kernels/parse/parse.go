// Package parse has the ops that make tensors of records: Examples and SequenceExamples, CSV, numerals, raw bytes
// and serialised tensors.
package parse

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/numeral"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("ParseExample ParseExampleV2 ParseSingleExample "+
		"ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample", parseExamples)
	r.Add("DecodeJSONExample", decodeJSON)
	r.Add("DecodeCSV", decodeCSV)
	r.Add("StringToNumber", toNumber)
	r.Add("DecodeRaw", decodeRaw)
	r.Add("DecodePaddedRaw", decodePaddedRaw)
	r.Add("DecodeCompressed", decodeCompressed)
	r.Add("ParseTensor", parseTensor)
	r.Add("SerializeTensor", serializeTensor)
}

func texts(t *dense.Tensor) []string { return dense.Data[string](t) }

func toNumber(n *ops.Node) ops.Kernel {
	set := numeral.SetterFor(n.Out[0])
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, Run: func(c *ops.Call) error {
		for i, text := range texts(c.In[0]) {
			if !set(c.Out[0], i, text) {
				return ops.Invalidf("element %d, %.40q, is not a valid %v", i, text, n.Out[0])
			}
		}
		return nil
	}}
}
