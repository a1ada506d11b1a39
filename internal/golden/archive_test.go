package golden

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/tensor"
)

// record is a model's file, or a call with TensorFlow's answer. Its parts are any content, and then a TensorProto for
// each input and, unless the call is to fail, for each output.
type record struct {
	Name            string
	Inputs, Outputs []string
	Limits          []limits // One for each output.
	Codes           []string // If there are any, the call must fail with one of them.
	Sizes           []int

	parts [][]byte
}

// archives returns the paths of the archives in a folder of testdata/golden, by name.
func archives(t testing.TB, folder string) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("..", "..", "testdata", "golden", folder, "*.gz"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no archives in %s: %v", folder, err)
	}
	byName := map[string]string{}
	for _, path := range paths {
		byName[strings.TrimSuffix(filepath.Base(path), ".gz")] = path
	}
	return byName
}

// readArchive reads the form that tools/golden/archive.py describes.
func readArchive(t testing.TB, path string) (records []record) {
	t.Helper()
	packed, err := os.ReadFile(path)
	must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	rest, err := io.ReadAll(reader)
	must(t, err)
	for len(rest) > 0 {
		var r record
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		must(t, json.Unmarshal(line, &r))
		for _, size := range r.Sizes {
			r.parts, rest = append(r.parts, rest[:size]), rest[size:]
		}
		records = append(records, r)
	}
	return records
}

func (r record) content() []byte { return r.parts[0] }

func (r record) graph(t testing.TB) *pb.GraphDef {
	t.Helper()
	graph := new(pb.GraphDef)
	must(t, proto.Unmarshal(r.content(), graph))
	return graph
}

func (r record) proto(t testing.TB, i int) *pb.TensorProto {
	t.Helper()
	p := new(pb.TensorProto)
	must(t, proto.Unmarshal(r.parts[1+i], p))
	return p
}

// tensors decodes the tensors with these keys, the first of which is the record's tensor number first.
func (r record) tensors(t testing.TB, keys []string, first int) tenon.Tensors {
	t.Helper()
	tensors := tenon.Tensors{}
	for i, key := range keys {
		x, err := wire.DecodeTensor(r.proto(t, first+i))
		must(t, err)
		tensors[key] = (*tensor.Tensor)(x)
	}
	return tensors
}

func (r record) inputs(t testing.TB) tenon.Tensors { return r.tensors(t, r.Inputs, 0) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
