package bundle

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// fixtures returns a copy of the checkpoints that tools/fixtures/checkpoints.py wrote.
func fixtures(t testing.TB) fstest.MapFS {
	t.Helper()
	dir, files := os.DirFS("../../testdata/checkpoints"), fstest.MapFS{}
	for _, entry := range must(fs.ReadDir(dir, "."))(t) {
		files[entry.Name()] = &fstest.MapFile{Data: must(fs.ReadFile(dir, entry.Name()))(t)}
	}
	return files
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

var wantError = statustest.Want

func wantTensor(t *testing.T, r *Reader, key, spec string, want *dense.Tensor) {
	t.Helper()
	if got, err := r.ReadSlice(key, spec); err != nil || !dense.Identical(got, want) {
		t.Errorf("ReadSlice(%q, %q) = %v, %v; want other content, of %v", key, spec, got, err, want)
	}
}

// count returns a tensor whose elements count up from zero.
func count(t testing.TB, dtype dense.DType, shape ...int) *dense.Tensor {
	tensor := must(dense.New(dtype, shape))(t)
	for i := range tensor.Len() {
		switch {
		case dtype == dense.Bool:
			dense.Data[bool](tensor)[i] = i != 0
		case dtype.IsInteger():
			tensor.SetInt(i, i)
		default:
			tensor.SetFloat(i, float64(i))
		}
	}
	return tensor
}

var numberTypes = []dense.DType{
	dense.Float16, dense.Bfloat16, dense.Float32, dense.Float64, dense.Int8, dense.Int16, dense.Int32, dense.Int64,
	dense.Uint8, dense.Uint16, dense.Uint32, dense.Uint64, dense.Complex64, dense.Complex128, dense.Bool,
}

func awkwardStrings() *dense.Tensor {
	return dense.Vector("", "café", "\x00\xff", strings.Repeat("x", 200))
}

func TestReadsEveryDType(t *testing.T) {
	r := must(Open(fixtures(t), "dtypes"))(t)
	for _, dtype := range numberTypes {
		wantTensor(t, r, dtype.String(), "", count(t, dtype, 2, 3))
	}
	wantTensor(t, r, "empty", "", count(t, dense.Float32, 0, 3))
	wantTensor(t, r, "scalar", "", count(t, dense.Float32))
	wantTensor(t, r, "string", "", awkwardStrings())
	_, err := r.Read("variant")
	wantError(t, err, status.Unimplemented, `"variant"`)
	_, err = r.Read("absent")
	wantError(t, err, status.NotFound, `no tensor "absent"`)
}

func TestJoinsSlices(t *testing.T) {
	r := must(Open(fixtures(t), "sliced"))(t)
	want := []string{"blocks", "columns", "line", "partial", "rows", "whole", "words"}
	if got := r.Keys(); !slices.Equal(got, want) {
		t.Errorf("Keys() = %q, want %q", got, want)
	}
	if e := must(r.Entry("blocks"))(t); e.DType != dense.Float32 || !e.Shape.Equal(dense.Shape{3, 4, 5}) {
		t.Errorf("Entry = %v", e)
	}
	wantTensor(t, r, "blocks", "", count(t, dense.Float32, 3, 4, 5))
	wantTensor(t, r, "blocks", "3 4 5 1,2:2,2:1,2", dense.Of([]float32{31, 32, 36, 37, 51, 52, 56, 57}, 2, 2, 2))
	wantTensor(t, r, "line", "", count(t, dense.Uint8, 9000))
	wantTensor(t, r, "words", "", dense.Vector("0", "1", "2"))
	wantTensor(t, r, "words", "3 1,2", dense.Vector("1", "2"))
	wantTensor(t, r, "partial", "4 6 0,2:-", count(t, dense.Float32, 2, 6))
	for _, key := range []string{"rows", "columns", "whole"} {
		wantTensor(t, r, key, "", count(t, dense.Float32, 4, 6))
		wantTensor(t, r, key, "4 6 0,2:1,2", dense.Of([]float32{1, 2, 7, 8}, 2, 2))
		wantTensor(t, r, key, "4 6 2,0:-", count(t, dense.Float32, 0, 6))
	}
	_, err := r.Read("partial")
	wantError(t, err, status.DataLoss, "12 of the 24")
}

func TestRefusesBadSlices(t *testing.T) {
	r := must(Open(fixtures(t), "sliced"))(t)
	for spec, text := range map[string]string{
		"4": "such as", "4 6 0,-1:-": "such as", "4 x -:-": "such as", "4 6 -": "doesn't fit",
		"4 6 3,2:-": "doesn't fit", "4 6 9223372036854775807,1:-": "", "4 5 -:-": "[4,6] is stored",
	} {
		_, err := r.ReadSlice("rows", spec)
		wantError(t, err, status.InvalidArgument, text)
	}
}

func TestOpenNamesTheBadFile(t *testing.T) {
	const index, shard = "sliced.index", "sliced.data-00001-of-00002"
	pointer := []byte("version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 8474\n")
	for _, name := range []string{index, shard} {
		files := fixtures(t)
		for text, data := range map[string][]byte{"cut short": files[name].Data[:500], "git lfs pull": pointer} {
			files[name].Data = data
			_, err := Open(files, "sliced")
			wantError(t, err, status.DataLoss, name)
			wantError(t, err, status.DataLoss, text)
		}
		delete(files, name)
		_, err := Open(files, "sliced")
		wantError(t, err, status.NotFound, name)
	}
	files := written(t, "tiny", item{"x", "", dense.Scalar[float32](1)})
	files[ShardName("tiny", 0, 1)].Data = pointer
	_, err := Open(files, "tiny")
	wantError(t, err, status.DataLoss, "git lfs pull")
}

// readAll returns every tensor that a bundle gives without an error.
func readAll(fsys fs.FS, prefix string) (map[string]*dense.Tensor, []error) {
	r, err := Open(fsys, prefix)
	if err != nil {
		return nil, []error{err}
	}
	tensors, errs := make(map[string]*dense.Tensor), []error(nil)
	for _, key := range r.Keys() {
		if t, err := r.Read(key); err != nil {
			errs = append(errs, err)
		} else {
			tensors[key] = t
		}
	}
	return tensors, errs
}

func TestNoDamagedByteIsMisread(t *testing.T) {
	files := fixtures(t)
	clean, _ := readAll(files, "dtypes")
	for _, name := range []string{"dtypes.index", "dtypes.data-00000-of-00001"} {
		for i := range files[name].Data {
			files[name].Data[i] ^= 0x81
			tensors, errs := readAll(files, "dtypes")
			files[name].Data[i] ^= 0x81
			for key, got := range tensors {
				if want := clean[key]; want == nil || !dense.Identical(got, want) {
					t.Fatalf("with byte %d of %s damaged, %q is misread", i, name, key)
				}
			}
			lost := slices.ContainsFunc(errs, func(err error) bool { return status.CodeOf(err) == status.DataLoss })
			const footerHandles = 6 // The zeros that follow them are all of an index that nothing checks.
			fromEnd := len(files[name].Data) - i
			checked := name == "dtypes.index" && (fromEnd <= 8 || fromEnd > footerSize-footerHandles)
			if !lost && (checked || len(tensors) < len(clean)) {
				t.Fatalf("with byte %d of %s damaged, the errors are %v", i, name, errs)
			}
		}
	}
}

// limitedFS hides the methods of its files but for Read, and perhaps Seek.
type limitedFS struct {
	files fs.FS
	seeks bool
}

func (l limitedFS) Open(name string) (fs.File, error) {
	file, err := l.files.Open(name)
	if seeker, ok := file.(io.Seeker); ok && l.seeks {
		return struct {
			fs.File
			io.Seeker
		}{file, seeker}, err
	}
	return struct{ fs.File }{file}, err
}

func TestReadsConcurrentlyFromAnyFile(t *testing.T) {
	files := fixtures(t)
	for _, fsys := range []fs.FS{files, limitedFS{files, true}, limitedFS{files, false}} {
		r := must(Open(fsys, "dtypes"))(t)
		var readers sync.WaitGroup
		for _, dtype := range numberTypes {
			want := count(t, dtype, 2, 3)
			readers.Go(func() { wantTensor(t, r, dtype.String(), "", want) })
		}
		readers.Wait()
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	weights := count(b, dense.Float32, 1024, 1024)
	r := must(Open(written(b, "big", item{"w", "", weights}), "big"))(b)
	b.SetBytes(int64(len(weights.Bytes())))
	for b.Loop() {
		must(r.Read("w"))(b)
	}
}
