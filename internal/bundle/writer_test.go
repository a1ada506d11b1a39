package bundle

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"syscall"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

type item struct {
	key, spec string
	value     *dense.Tensor
}

func written(t testing.TB, prefix string, items ...item) fstest.MapFS {
	t.Helper()
	var data, index bytes.Buffer
	w := NewWriter(&data)
	for _, item := range items {
		if err := w.AddSlice(item.key, item.spec, item.value); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(&index); err != nil {
		t.Fatal(err)
	}
	return fstest.MapFS{IndexName(prefix): {Data: index.Bytes()}, ShardName(prefix, 0, 1): {Data: data.Bytes()}}
}

func TestWritesWhatTensorFlowDoes(t *testing.T) {
	items := []item{{"string", "", awkwardStrings()}, {"empty", "", count(t, dense.Float32, 0, 3)}}
	for _, dtype := range numberTypes {
		items = append(items, item{dtype.String(), "", count(t, dtype, 2, 3)})
	}
	files := fixtures(t)
	maps.Copy(files, written(t, "own", items...))
	own, theirs := must(readIndex(files, "own"))(t), must(readIndex(files, "dtypes"))(t)
	if !proto.Equal(own.header, theirs.header) {
		t.Errorf("the header is %v, want %v", own.header, theirs.header)
	}
	for _, item := range items {
		got, want := own.entries[item.key], theirs.entries[item.key]
		gotBytes := files[ShardName("own", 0, 1)].Data[got.GetOffset():][:got.GetSize()]
		wantBytes := files[ShardName("dtypes", 0, 1)].Data[want.GetOffset():][:want.GetSize()]
		if got.Offset = want.GetOffset(); !proto.Equal(got, want) || !bytes.Equal(gotBytes, wantBytes) {
			t.Errorf("%s: wrote %v %q, want %v %q", item.key, got, gotBytes, want, wantBytes)
		}
	}
}

func TestWritesManyBlocks(t *testing.T) {
	items := make([]item, 3000)
	for i := range items {
		items[i] = item{fmt.Sprintf("%0200d", i), "", dense.Scalar(int64(i))}
	}
	r := must(Open(written(t, "many", items...), "many"))(t)
	for _, item := range items {
		wantTensor(t, r, item.key, "", item.value)
	}
}

func TestWriterRefuses(t *testing.T) {
	w, pair := NewWriter(io.Discard), dense.Vector[float32](1, 2)
	for _, err := range []error{w.Add("x", pair), w.AddSlice("y", "4 0,2", pair)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	wantError(t, w.Add("x", pair), status.InvalidArgument, "twice")
	wantError(t, w.Add("y", pair), status.InvalidArgument, "twice")
	wantError(t, w.AddSlice("y", "4 0,2", pair), status.InvalidArgument, "twice")
	wantError(t, w.AddSlice("y", "5 2,2", pair), status.InvalidArgument, "disagree")
	wantError(t, w.AddSlice("z", "4 0,3", pair), status.InvalidArgument, "wants the shape [3]")
	wantError(t, w.Add("", pair), status.InvalidArgument, "empty")
	wantError(t, w.Add("v", dense.Box(dense.Variant, nil)), status.Unimplemented, "variant")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestWriterReportsAFullDisk(t *testing.T) {
	w := NewWriter(fullDisk{})
	wantError(t, w.Add("x", count(t, dense.Float32, 5000)), status.ResourceExhausted, `"x"`)
	wantError(t, w.Finish(io.Discard), status.ResourceExhausted, "values")
	wantError(t, NewWriter(io.Discard).Finish(fullDisk{}), status.ResourceExhausted, "index")
}

func TestMerge(t *testing.T) {
	files, grid := fixtures(t), count(t, dense.Float32, 4, 6)
	rest := grid.Section(12, dense.Shape{2, 6})
	maps.Copy(files, written(t, "none"))
	maps.Copy(files, written(t, "rest", item{"partial", "4 6 2,2:-", &rest}, item{"new", "4 6 -:0,6", grid}))
	_, err := Merge(files, []string{"rest", "rest"}, "all", io.Discard)
	wantError(t, err, status.InvalidArgument, "twice")

	var index bytes.Buffer
	moves := must(Merge(files, []string{"rest", "none", "sliced"}, "all", &index))(t)
	want := []Move{
		{"rest.data-00000-of-00001", "all.data-00000-of-00003"},
		{"sliced.data-00000-of-00002", "all.data-00001-of-00003"},
		{"sliced.data-00001-of-00002", "all.data-00002-of-00003"},
	}
	if !slices.Equal(moves, want) {
		t.Fatalf("the moves are %v, want %v", moves, want)
	}
	merged := fstest.MapFS{"all.index": {Data: index.Bytes()}}
	for _, move := range moves {
		merged[move.To] = files[move.From]
	}
	r := must(Open(merged, "all"))(t)
	for _, key := range []string{"partial", "new", "columns", "whole"} {
		wantTensor(t, r, key, "", grid)
	}
}
