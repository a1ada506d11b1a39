package parse

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fuzztest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

type tensors = []*dense.Tensor

var (
	str  = dense.Scalar[string]
	strs = dense.Vector[string]
	i64s = dense.Vector[int64]
	f32s = dense.Vector[float32]
)

// message returns a field for each value.
func message(tag byte, values ...string) string {
	var built []byte
	for _, value := range values {
		built = appendField(built, tag, []byte(value))
	}
	return string(built)
}

func bytesFeature(values ...string) string {
	return message(firstBytes, message(firstBytes, values...))
}

func floatFeature(values ...float32) string {
	var packed []byte
	for _, value := range values {
		packed = binary.LittleEndian.AppendUint32(packed, math.Float32bits(value))
	}
	return message(secondBytes, message(firstBytes, string(packed)))
}

func intFeature(values ...int64) string {
	var packed []byte
	for _, value := range values {
		packed = binary.AppendUvarint(packed, uint64(value))
	}
	return message(thirdBytes, message(firstBytes, string(packed)))
}

// named returns a part of a record that has one entry.
func named(part byte, key, value string) string {
	return message(part, message(firstBytes, message(firstBytes, key)+message(secondBytes, value)))
}

func context(key, feature string) string { return named(firstBytes, key, feature) }

func featureList(key string, steps ...string) string {
	return named(secondBytes, key, message(firstBytes, steps...))
}

func equal(t *testing.T, got tensors, want ...*dense.Tensor) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d outputs, want %d", len(got), len(want))
	}
	for i := range want {
		opstest.Equal(t, got[i], want[i])
	}
}

// exampleOp asks for the sparse strings s, the required float f, the padded integers p and the ragged integers r.
func exampleOp(records *dense.Tensor) (string, ops.Attrs, tensors) {
	return "ParseExampleV2", ops.Attrs{
		"num_sparse": 1, "sparse_types": []dense.DType{dense.String}, "dense_shapes": []dense.Shape{{}, {-1}},
		"ragged_value_types": []dense.DType{dense.Int64}, "ragged_split_types": []dense.DType{dense.Int32},
	}, tensors{records, strs(), strs("s"), strs("f", "p"), strs("r"), f32s(), dense.Scalar[int64](-1)}
}

// sequenceOp asks for the integer lists l as sparse and as ragged, and the optional float list d.
func sequenceOp(records *dense.Tensor) (string, ops.Attrs, tensors) {
	integers := []dense.DType{dense.Int64}
	return "ParseSequenceExampleV2", ops.Attrs{
		"Nfeature_list_sparse": 1, "Nfeature_list_dense": 1, "feature_list_sparse_types": integers,
		"feature_list_dense_types": []dense.DType{dense.Float32}, "feature_list_dense_shapes": []dense.Shape{{}},
		"feature_list_ragged_value_types": integers, "feature_list_ragged_split_types": integers,
	}, tensors{records, strs(), strs(), strs(), strs(), strs("l"), strs("d"), strs("l"), dense.Vector(true)}
}

var (
	unpackedIntegers = message(thirdBytes, "\x08\x05\x08\x86\x01")
	fullExample      = context("f", floatFeature(9)) + context("s", bytesFeature("a", "")) + "\x18\x01" +
		context("p", unpackedIntegers) + context("r", intFeature(math.MinInt64)) + context("f", floatFeature(1.5))
	fullSequence = featureList("l", intFeature(1, 2), "", intFeature(3)) +
		featureList("d", floatFeature(1), floatFeature(2))
)

func TestAFeatureWithoutAKindReplacesOnlyASparseOrRaggedOne(t *testing.T) {
	op, attrs, in := exampleOp(str(fullExample + context("f", "") + context("p", "") + context("s", "") + context("r", "")))
	equal(t, opstest.New(t, Register).Run(op, attrs, in...)[1:6],
		strs(), i64s(0), dense.Scalar[float32](1.5), i64s(5, 134), i64s())
}

func TestExamples(t *testing.T) {
	h := opstest.New(t, Register)
	op, attrs, in := exampleOp(strs(context("f", floatFeature(2))+context("s", ""), fullExample))
	equal(t, h.Run(op, attrs, in...), dense.Of([]int64{1, 0, 1, 1}, 2, 2), strs("a", ""), i64s(2, 2), f32s(2, 1.5),
		dense.Of([]int64{-1, -1, 5, 134}, 2, 2), i64s(math.MinInt64), dense.Vector[int32](0, 0, 1))
	op, attrs, in = exampleOp(str(fullExample))
	equal(t, h.Run(op, attrs, in...), dense.Of([]int64{0, 1}, 2, 1), strs("a", ""), i64s(2), dense.Scalar[float32](1.5),
		i64s(5, 134), i64s(math.MinInt64), dense.Vector[int32]())

	for _, record := range []string{
		"", context("f", ""), context("f", floatFeature()), context("f", floatFeature(1, 2)), context("f",
			intFeature(1)),
		fullExample[:len(fullExample)-1], fullExample + context("r", message(thirdBytes, message(firstBytes, "\x80"))),
		`{"features": {}}`,
	} {
		op, attrs, in := exampleOp(strs(fullExample, record))
		h.Fails(status.InvalidArgument, op, attrs, in...)
	}
}

func TestSequenceExamples(t *testing.T) {
	h := opstest.New(t, Register)
	op, attrs, in := sequenceOp(strs(fullSequence, ""))
	equal(t, h.Run(op, attrs, in...), dense.Of([]int64{0, 0, 0, 0, 0, 1, 0, 2, 0}, 3, 3), i64s(1, 2, 3), i64s(2, 3, 2),
		dense.Of([]float32{1, 2, 0, 0}, 2, 2), i64s(2, 0), i64s(1, 2, 3), i64s(0, 3, 3), i64s(0, 2, 2, 3))
	in[len(in)-1] = dense.Vector(false)
	h.Fails(status.InvalidArgument, op, attrs, in...)

	op, attrs, in = sequenceOp(str(fullSequence))
	equal(t, h.Run(op, attrs, in...), dense.Of([]int64{0, 0, 0, 1, 2, 0}, 3, 2), i64s(1, 2, 3), i64s(3, 2), f32s(1, 2),
		dense.Scalar[int64](2), i64s(1, 2, 3), dense.Scalar[int64](0), i64s(0, 2, 2, 3))
	for _, record := range []string{featureList("d", ""), featureList("l", floatFeature(1)), featureList("l", "\x1a")} {
		op, attrs, in := sequenceOp(str(record))
		h.Fails(status.InvalidArgument, op, attrs, in...)
	}
}

func TestOlderSequenceOps(t *testing.T) {
	h, record := opstest.New(t, Register), context("c", intFeature(4))+fullSequence
	attrs := ops.Attrs{
		"Ncontext_sparse": 0, "Ncontext_dense": 1, "Nfeature_list_sparse": 0, "Nfeature_list_dense": 2,
		"Tcontext_dense": []dense.DType{dense.Int64}, "context_dense_shapes": []dense.Shape{{1}},
		"feature_list_dense_types":  []dense.DType{dense.Float32, dense.String},
		"feature_list_dense_shapes": []dense.Shape{{}, {}},
	}
	got := h.Run("ParseSingleSequenceExample", attrs, str(record), strs("x"), str("c"), str("d"), str("x"), i64s(),
		str(""))
	equal(t, got, i64s(4), f32s(1, 2), strs())

	attrs["context_dense_keys"], attrs["feature_list_dense_keys"] = []string{"c"}, []string{"d", "x"}
	attrs["context_sparse_keys"], attrs["feature_list_sparse_keys"] = []string{}, []string{}
	attrs["feature_list_dense_missing_assumed_empty"] = []string{"x"}
	equal(t, h.Run("ParseSequenceExample", attrs, strs(record), strs(), i64s()),
		dense.Of([]int64{4}, 1, 1), dense.Of([]float32{1, 2}, 1, 2), dense.Of([]string{}, 1, 0), i64s(2), i64s(0))
}

// survives checks that an op gives results that keep its contract, or says that its input is invalid.
func survives(t *testing.T, op string, attrs ops.Attrs, in tensors) {
	t.Helper()
	h := opstest.New(t, Register)
	k, err := h.Build(op, attrs, in...)
	if err != nil {
		t.Fatal(err)
	}
	var out tensors
	fuzztest.Check(t, fuzztest.Budget(in[0].TextSize()), func() error {
		out, err = ops.Eval(k, h.Env, h.Team, in...)
		return err
	})
	if err == nil {
		err = opstest.Verify(k, h.Env, h.Team, in, out)
	} else if status.CodeOf(err) == status.InvalidArgument {
		return
	}
	if err != nil {
		t.Fatal(err)
	}
}

func FuzzExamples(f *testing.F) {
	f.Add(fullExample)
	f.Add(fullSequence)
	f.Fuzz(func(t *testing.T, record string) {
		op, attrs, in := exampleOp(strs(fullExample, record))
		survives(t, op, attrs, in)
		op, attrs, in = sequenceOp(strs(record, fullSequence))
		survives(t, op, attrs, in)
	})
}

// BenchmarkParseExample parses 256 records of 24 features, of which it wants 4.
func BenchmarkParseExample(b *testing.B) {
	record := context("f", floatFeature(1)) + context("s", bytesFeature("red", "green")) +
		context("p", intFeature(1, 200, 30000)) + context("r", intFeature(7, 8))
	for i := range 20 {
		record += context("unused"+strconv.Itoa(i), floatFeature(1))
	}
	op, attrs, in := exampleOp(strs(slices.Repeat([]string{record}, 256)...))
	opstest.New(b, Register).Bench(b, op, attrs, in, 1, 2, 3, 4, 5, 6)
}
