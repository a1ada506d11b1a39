package kernels

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/status"
)

// origins tells by a part of its name where an op comes from, if that is more than TensorFlow's own kernels.
var origins = []struct{ parts, origin string }{
	{"PyFunc", "it calls Python code, which is not in the model"},
	{"XlaCallModule", "it holds a program compiled for XLA; export with jax2tf's native_serialization=False"},
	{"Sentencepiece TFText Wordpiece RegexSplitWithOffsets NormalizeUTF8 CaseFoldUTF8 WhitespaceTokenize " +
		"UnicodeScriptTokenize SplitMergeTokenize FastBertNormalize", "from the add-on TensorFlow Text"},
	{"SimpleML", "from the add-on TensorFlow Decision Forests"},
	{"Addons>", "from TensorFlow Addons"},
	{"IO>", "from the add-on TensorFlow I/O"},
	{"TFRA>", "from TensorFlow Recommenders Addons"},
	{"Scann", "from the add-on ScaNN"},
	{"TRTEngine", "from TensorRT; use the model from before its conversion"},
	{"TPU", "it needs a TPU; export the model for the CPU"},
}

// Origin says where an op that has no kernel comes from, or returns "" for a plain op of TensorFlow.
func Origin(op string) string {
	for _, o := range origins {
		for part := range strings.FieldsSeq(o.parts) {
			if strings.Contains(op, part) {
				return o.origin
			}
		}
	}
	if _, ok := catalog.Lookup(op); !ok {
		return "not in TensorFlow 2.19: a custom op, or a newer one"
	}
	return ""
}

// MissingError lists ops that have no kernel. Its code is NOT_FOUND, as in TensorFlow.
func MissingError(missing []string) error {
	described := make([]string, len(missing))
	for i, op := range missing {
		if described[i] = op; Origin(op) != "" {
			described[i] += " (" + Origin(op) + ")"
		}
	}
	return status.Errorf(status.NotFound, "Tenon lacks these ops: %s", strings.Join(described, ", "))
}
