package raw_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func Example() {
	s := eager.NewScope(context.Background())
	values, places := raw.Unique(s, []string{"b", "a", "b"}, raw.WithOutIdx(tensor.Int64))
	fmt.Println(eager.Data[string](values))
	fmt.Println(eager.Data[int64](places))
	// Output:
	// [b a] <nil>
	// [0 1 0] <nil>
}

func TestResultsAreDealtToSeveralLists(t *testing.T) {
	s := eager.NewScope(t.Context())
	indices, values, shapes := raw.SparseSplit(s, 0, [][]int{{0}, {3}}, []float32{5, 6}, []int{4}, 2)
	if len(indices) != 2 || len(values) != 2 || len(shapes) != 2 {
		t.Fatalf("the lists are %v, %v and %v", indices, values, shapes)
	}
	eagertest.Close(t, indices[1], [][]int64{{1}}, 0)
	eagertest.Close(t, values[1], []float32{6}, 0)
	eagertest.Close(t, shapes[0], []int64{2}, 0)
}

func TestOptionalAttributesDecideTheLengthsOfLists(t *testing.T) {
	s := eager.NewScope(t.Context())
	key := []*eager.Handle{s.Handle("key")}
	indices, _, shapes, dense, listIndices, _, _, _ := raw.ParseSingleSequenceExample(s, "", []string{}, key, nil,
		nil, nil,
		nil, "", raw.WithContextSparseTypes([]tensor.DType{tensor.Int64}))
	if len(indices) != 1 || len(shapes) != 1 || len(dense) != 0 || len(listIndices) != 0 {
		t.Fatalf("the lists are %v, %v, %v and %v", indices, shapes, dense, listIndices)
	}
	eagertest.Close(t, shapes[0], []int64{0}, 0)
}

func TestEveryResultOfAFailedOpIsPoisoned(t *testing.T) {
	s := eager.NewScope(t.Context())
	singular, left, right := raw.Svd(s, "no matrix")
	_, _, shapes := raw.SparseSplit(s, 0, nil, nil, nil, 3)
	_, _, none := raw.SparseSplit(s, 0, nil, nil, nil, -1)
	for _, h := range append(none, singular, left, right, shapes[2], raw.Split(s, 0, 1, 2)[1]) {
		eagertest.Fails(t, h.Err(), status.InvalidArgument, "")
	}
	eagertest.Fails(t, raw.Sum(s, 1, []int{}, raw.WithAxis(0)).Err(), status.InvalidArgument, `no attribute "axis"`)
	raw.Assert(s, false, []*eager.Handle{s.Handle("why")})
	eagertest.Fails(t, s.Err(), status.InvalidArgument, "why")
}

func TestWrappersAllocateNoMoreThanExecute(t *testing.T) {
	s := eager.NewScope(t.Context())
	x := s.Handle(1.0)
	direct := testing.AllocsPerRun(100, func() {
		var space [1]*eager.Handle
		s.Execute(space[:0], "AddV2", []eager.Operand{x, x})
	})
	if wrapped := testing.AllocsPerRun(100, func() { raw.AddV2(s, x, x) }); wrapped > direct {
		t.Errorf("an add allocates %v times, and Execute %v", wrapped, direct)
	}
}
