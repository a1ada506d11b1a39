package tensorio

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fuzztest"
)

// fuzzRead checks that any content gives a coded error, or tensors of the wanted dtypes that can be written.
func fuzzRead(f *testing.F, name string, seeds ...string) {
	models := [][]Input{
		anyX(dense.Float32), x(dense.Int64, open, 3), x(dense.String, open), x(dense.Uint8, open, open, open, 3),
		anyX(dense.Complex64), x(dense.Bool), {input("x", dense.Float16, open, 1), input("s", dense.String, open)},
	}
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, inputs := range models {
			reader := Reader{Inputs: inputs}
			var tensors Tensors
			fuzztest.Check(t, fuzztest.Budget(len(data)), func() (err error) {
				if tensors, err = reader.Read(name, data); err == nil && len(tensors) == 0 {
					t.Fatal("got neither tensors nor an error")
				}
				return err
			})
			for key, got := range tensors {
				if input, _ := reader.find(key); got.DType() != input.DType {
					t.Fatalf("got %v for an input of %v", got, input.DType)
				}
				if err := WriteJSON(io.Discard, got); err != nil && got.Len() > 0 {
					t.Fatal(err)
				}
			}
		}
	})
}

func fixturesLike(f *testing.F, pattern string) (contents []string) {
	files, err := filepath.Glob(filepath.Join(fixtures, pattern))
	if err != nil || len(files) == 0 {
		f.Fatal(files, err)
	}
	for _, file := range files {
		contents = append(contents, string(fixture(f, filepath.Base(file))))
	}
	return contents
}

func FuzzNumPy(f *testing.F) {
	fuzzRead(f, "a.npy", append(fixturesLike(f, "*.npy"), fixturesLike(f, "*named.npz")...)...)
}

func FuzzPicture(f *testing.F) { fuzzRead(f, "a.png", fixturesLike(f, "*.[pjgb][npim][gfp]")...) }

func FuzzJSON(f *testing.F) {
	fuzzRead(f, "a.json", "[[1, NaN, -2e3], [9007199254740993.0, 0, 1]]", `{"x": [[]], "s": [{"b64": "YQ=="}]}`,
		`{"instances": [{"x": [1], "s": "\u00e9"}]}`, `{"inputs": {"x": true}}`)
}

func FuzzTable(f *testing.F) {
	fuzzRead(f, "a.csv", "Title\n\n,x,s\n0,1.5,\"a,\"\"b\"\n", "sep=;\n1.234,5;2;3\r\n;;\n", "# a b\n1 2\n",
		",0,1\n0,1,2",
		"\xff\xfe1\x00\n\x00")
}

func FuzzLines(f *testing.F) { fuzzRead(f, "a.txt", "a\r\n\nb", "1 2 3\n") }
