package table

import (
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

var (
	strs = dense.Vector[string]
	i64  = dense.Scalar[int64]
	i64s = dense.Vector[int64]
)

func types(key, value dense.DType) ops.Attrs {
	return ops.Attrs{"key_dtype": key, "value_dtype": value}
}

func lookUp(h *opstest.Harness, handle, keys, defaults *dense.Tensor) *dense.Tensor {
	return h.Run("LookupTableFindV2", nil, handle, keys, defaults)[0]
}

func TestStaticTable(t *testing.T) {
	h := opstest.New(t, Register)
	handle := h.Run("HashTable", types(dense.String, dense.Int64))[0]
	h.Fails(status.FailedPrecondition, "LookupTableFind", nil, handle, strs("a"), i64(-1))
	opstest.Equal(t, h.Run("LookupTableSize", nil, handle)[0], i64(0))
	h.Fails(status.FailedPrecondition, "InitializeTable", nil, handle, strs("a", "a"), i64s(1, 2))
	h.Fails(status.InvalidArgument, "InitializeTable", nil, handle, strs(), i64s())
	h.Fails(status.InvalidArgument, "InitializeTable", nil, handle, i64s(1), i64s(1))

	h.Run("InitializeTable", nil, handle, strs("a", "b", "a"), i64s(1, 2, 1))
	h.Run("LookupTableImport", nil, handle, strs("a", "b"), i64s(1, 2))
	h.Fails(status.FailedPrecondition, "LookupTableImport", nil, handle, strs("a"), i64s(1))
	h.Fails(status.Unimplemented, "LookupTableInsert", nil, handle, strs("c"), i64s(3))
	again := h.Run("HashTable", types(dense.String, dense.Int64))[0]
	opstest.Equal(t, lookUp(h, again, strs("b", "c", "a"), i64(-1)), i64s(2, -1, 1))
	h.Fails(status.InvalidArgument, "HashTable", types(dense.Int64, dense.Int64))
	h.Fails(status.InvalidArgument, "LookupTableSizeV2", nil, dense.Box(dense.Resource, new(int)))
}

func TestMutableTableMatchesAMap(t *testing.T) {
	h, random, want := opstest.New(t, Register), rand.New(rand.NewPCG(1, 2)), map[string]int64{}
	handle := h.Run("AnonymousMutableHashTable", types(dense.String, dense.Int64))[0]
	for step := range int64(400) {
		key := strconv.Itoa(random.IntN(40))
		if random.IntN(3) == 0 {
			h.Run("LookupTableRemoveV2", nil, handle, strs(key))
			delete(want, key)
		} else {
			h.Run("LookupTableInsertV2", nil, handle, strs(key), i64s(step+1))
			want[key] = step + 1
		}
		key = strconv.Itoa(random.IntN(40))
		opstest.Equal(t, lookUp(h, handle, strs(key), i64(0)), i64s(want[key]))
		opstest.Equal(t, h.Run("LookupTableSizeV2", nil, handle)[0], i64(int64(len(want))))
	}
	other := h.Run("AnonymousMutableHashTable", types(dense.String, dense.Int64))[0]
	opstest.Equal(t, h.Run("LookupTableSizeV2", nil, other)[0], i64(0))
}

func TestRowsAndADefaultForEachKey(t *testing.T) {
	h, attrs := opstest.New(t, Register), types(dense.Int64, dense.String)
	attrs["value_shape"] = dense.Shape{2}
	handle := h.Run("MutableHashTableOfTensorsV2", attrs)[0]
	h.Run("LookupTableInsertV2", nil, handle, i64s(9), dense.Of([]string{"gone", "too"}, 1, 2))
	h.Run("LookupTableImportV2", nil, handle, i64s(1), dense.Of([]string{"a", "b"}, 1, 2))
	defaults := dense.Of([]string{"u", "v", "w", "x"}, 2, 2)
	opstest.Equal(t, lookUp(h, handle, i64s(1, 9), defaults), dense.Of([]string{"a", "b", "w", "x"}, 2, 2))
	h.Fails(status.InvalidArgument, "LookupTableFindV2", nil, handle, i64s(1), strs("u"))
}

func denseTable(h *opstest.Harness, empty, deleted *dense.Tensor) *dense.Tensor {
	attrs := ops.Attrs{"value_dtype": dense.Int64, "initial_num_buckets": 4}
	return h.Run("AnonymousMutableDenseHashTable", attrs, empty, deleted)[0]
}

func TestDenseTableHasTensorFlowsBuckets(t *testing.T) {
	h := opstest.New(t, Register)
	handle := denseTable(h, i64(-1), i64(-2))
	h.Run("LookupTableInsertV2", nil, handle, i64s(1, 9, 17, 2), i64s(1, 2, 3, 4))
	got := h.Run("LookupTableExportV2", ops.Attrs{"Tkeys": dense.Int64, "Tvalues": dense.Int64}, handle)
	opstest.Equal(t, got[0], dense.Of([]int64{-1, 1, 9, 2, 17, -1, -1, -1}, 8, 1))
	opstest.Equal(t, got[1], dense.Of([]int64{0, 1, 2, 4, 3, 0, 0, 0}, 8, 1))

	buckets := dense.Of([]int64{-1, 5, -2, 7}, 4, 1)
	h.Run("LookupTableImportV2", nil, handle, buckets, dense.Of([]int64{1, 2, 3, 4}, 4, 1))
	opstest.Equal(t, lookUp(h, handle, i64s(7, 1, 5), i64(0)), i64s(4, 0, 2))
	opstest.Equal(t, h.Run("LookupTableSizeV2", nil, handle)[0], i64(2))
	h.Fails(status.InvalidArgument, "LookupTableFindV2", nil, handle, i64s(-1), i64(0))
	h.Fails(status.InvalidArgument, "LookupTableInsertV2", nil, handle, i64s(-2), i64s(0))
}

func TestDenseTableWithVectorKeys(t *testing.T) {
	h := opstest.New(t, Register)
	handle, keys := denseTable(h, strs("", ""), strs("", "x")), dense.Of([]string{"a", "bc", "ab", "c"}, 2, 2)
	h.Run("LookupTableInsertV2", nil, handle, keys, i64s(1, 2))
	got := h.Run("LookupTableExportV2", ops.Attrs{"Tkeys": dense.String, "Tvalues": dense.Int64}, handle)
	opstest.Equal(t, got[1], dense.Of([]int64{2, 1, 0, 0}, 4, 1))
	h.Run("LookupTableRemoveV2", nil, handle, strs("a", "bc"))
	opstest.Equal(t, lookUp(h, handle, keys, i64(0)), i64s(0, 2))
}

type readOnlyFiles struct{ fstest.MapFS }

func (readOnlyFiles) Create(string) (io.WriteCloser, error) { return nil, errors.ErrUnsupported }

func TestVocabularyFiles(t *testing.T) {
	words := ops.Attrs{"key_index": wholeLine, "value_index": lineNumber}
	columns := ops.Attrs{"key_index": 0, "value_index": 1, "offset": 10}
	for _, c := range []struct {
		content string
		attrs   ops.Attrs
		want    *dense.Tensor // For a and b.
		code    status.Code
	}{
		{"b\r\na", words, i64s(1, 0), status.OK},
		{"a\nb\n\n", ops.Attrs{"key_index": wholeLine, "value_index": lineNumber, "vocab_size": 1, "offset": 3},
			i64s(3, 0), status.OK},
		{"a\t5\nb\t 6\n", columns, i64s(5, 6), status.OK},
		{"a\t5\nb\t6\n", columns, dense.Vector[int32](15, 16), status.OK},
		{"a\n\nb\n", words, i64s(), status.InvalidArgument},
		{"a\na\n", words, i64s(), status.FailedPrecondition},
		{"", words, i64s(), status.OutOfRange},
		{"a\t5\nb\n", columns, i64s(), status.InvalidArgument},
		{"a\tfive\n", columns, i64s(), status.InvalidArgument},
		{"a\n", ops.Attrs{"key_index": 0, "value_index": lineNumber, "vocab_size": math.MaxInt32}, i64s(),
			status.InvalidArgument},
	} {
		h := opstest.New(t, Register)
		h.Env.Files = readOnlyFiles{fstest.MapFS{"words": {Data: []byte(c.content)}}}
		handle := h.Run("HashTableV2", types(dense.String, c.want.DType()))[0]
		h.Fails(status.NotFound, "InitializeTableFromTextFileV2", c.attrs, handle, dense.Scalar("absent"))
		if c.code != status.OK {
			h.Fails(c.code, "InitializeTableFromTextFileV2", c.attrs, handle, dense.Scalar("words"))
			continue
		}
		h.Run("InitializeTableFromTextFileV2", c.attrs, handle, dense.Scalar("words"))
		opstest.Equal(t, lookUp(h, handle, strs("a", "b"), dense.Like(c.want)), c.want)
		h.Env.Resources = new(resource.Manager)
		handle = h.Run("HashTable", types(dense.String, c.want.DType()))[0]
		h.Run("InitializeTableFromTextFile", c.attrs, handle, dense.Scalar("words"))
		opstest.Equal(t, lookUp(h, handle, strs("a", "b"), dense.Like(c.want)), c.want)
	}
}

func TestLookUpsSeeWholeInsertions(t *testing.T) {
	h, keys := opstest.New(t, Register), i64s(1, 2)
	handle := h.Run("MutableHashTableV2", types(dense.Int64, dense.Int64))[0]
	find, err := h.Build("LookupTableFindV2", nil, handle, keys, i64(0))
	if err != nil {
		t.Fatal(err)
	}
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			team := pool.NewTeam(1)
			for range 500 {
				out, err := ops.Eval(find, h.Env, team, handle, keys, i64(0))
				if err != nil || out[0].Int(0) != out[0].Int(1) {
					t.Errorf("the look-up saw half an insertion, or failed: %v", err)
					return
				}
			}
		})
	}
	for i := range int64(200) {
		h.Run("LookupTableInsertV2", nil, handle, keys, i64s(i, i))
	}
	readers.Wait()
}

func BenchmarkFind(b *testing.B) {
	words, ids := make([]string, 20000), make([]int64, 20000)
	for i := range words {
		words[i], ids[i] = "word"+strconv.Itoa(i), int64(i)
	}
	for _, keys := range []*dense.Tensor{strs(words...), i64s(ids...)} {
		b.Run(keys.DType().String(), func(b *testing.B) {
			h := opstest.New(b, Register)
			handle := h.Run("HashTableV2", types(keys.DType(), dense.Int64))[0]
			h.Run("LookupTableImportV2", nil, handle, keys, i64s(ids...))
			h.Bench(b, "LookupTableFindV2", nil, []*dense.Tensor{handle, keys, i64(-1)}, 0, 2)
		})
	}
}

func TestTheFirstDenseTableHasNoDeletedKey(t *testing.T) {
	h := opstest.New(t, Register)
	handle := h.Run("MutableDenseHashTable", types(dense.Int64, dense.Int64), dense.Scalar[int64](-1))[0]
	h.Run("LookupTableInsert", nil, handle, i64s(0, 5), i64s(7, 8))
	opstest.Equal(t, lookUp(h, handle, i64s(5, 0, 3), i64s(0, 0, 0)), i64s(8, 7, 0))
	h.Fails(status.InvalidArgument, "LookupTableInsert", nil, handle, i64s(-1), i64s(1))
}
