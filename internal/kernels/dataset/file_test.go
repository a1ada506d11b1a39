package dataset_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/hex"
	"io/fs"
	"math"
	"slices"
	"testing"
	"testing/fstest"

	"go.uber.org/goleak"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fuzztest"
	"github.com/tenon-ml/tenon/internal/kernels/dataset"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/internal/tfrecord"
	"github.com/tenon-ml/tenon/status"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/tenon-ml/tenon/internal/pool.(*worker).serve"))
}

// files counts those that are open.
type files struct {
	ops.Files
	content fstest.MapFS
	open    int
	cut     error // If set, it comes in place of the end of a file.
}

type countedFile struct {
	fs.File
	in *files
}

func (f *files) Open(name string) (fs.File, error) {
	file, err := f.content.Open(name)
	if err != nil {
		return nil, err
	}
	f.open++
	return countedFile{file, f}, nil
}

func (f countedFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	if err != nil && f.in.cut != nil {
		err = f.in.cut
	}
	return n, err
}

func (f countedFile) Close() error {
	f.in.open--
	return f.File.Close()
}

// pipeline builds datasets of strings.
type pipeline struct {
	*opstest.Harness
	t     *testing.T
	files *files
}

func newPipeline(t *testing.T, content map[string]string) pipeline {
	p := pipeline{opstest.New(t, dataset.Register), t, &files{content: fstest.MapFS{}}}
	for name, text := range content {
		p.files.content[name] = &fstest.MapFile{Data: []byte(text)}
	}
	p.Env.Files, p.Env.Compiler = p.files, plan.Config{}.WithCompiler().Env.Compiler
	return p
}

func (p pipeline) try(op string, attrs ops.Attrs, in ...*dense.Tensor) ([]*dense.Tensor, error) {
	all := ops.Attrs{"output_types": []dense.DType{dense.String}, "output_shapes": []dense.Shape{nil}}
	for name, value := range attrs {
		all[name] = value
	}
	k, err := p.Build(op, all, in...)
	if err != nil {
		return nil, err
	}
	return ops.Eval(k, p.Env, p.Team, in...)
}

func (p pipeline) op(op string, attrs ops.Attrs, in ...*dense.Tensor) *dense.Tensor {
	p.t.Helper()
	out, err := p.try(op, attrs, in...)
	if err != nil {
		p.t.Fatalf("%s: %v", op, err)
	}
	return append(out, nil)[0]
}

func number(n int64) *dense.Tensor { return dense.Scalar(n) }

func (p pipeline) reader(op, compression string, names ...string) *dense.Tensor {
	return p.op(op, nil, dense.Vector(names...), dense.Scalar(compression), number(0))
}

func (p pipeline) iterate(d *dense.Tensor) *dense.Tensor {
	it := p.op("AnonymousIteratorV3", nil)
	p.op("MakeIterator", nil, d, it)
	return it
}

// want checks a dataset's elements, in which an error shows as its code.
func (p pipeline) want(d *dense.Tensor, want ...string) {
	p.t.Helper()
	var got []string
	for it := p.iterate(d); len(got) <= len(want); {
		out, err := p.try("IteratorGetNext", nil, it)
		if status.CodeOf(err) == status.OutOfRange {
			break
		} else if err != nil {
			got = append(got, status.CodeOf(err).String())
		} else {
			got = append(got, dense.Data[string](out[0])[0])
		}
	}
	if !slices.Equal(got, want) || p.files.open != 0 {
		p.t.Errorf("got %q with %d files open, want %q", got, p.files.open, want)
	}
}

func TestTextLines(t *testing.T) {
	packed := string(gzipped(t, []byte("x\ny\n")))
	p := newPipeline(t, map[string]string{"a": "\ufeff1\r\n\n2\r3\n\xff", "empty": "", "b": "4\n\r", "z": packed})
	p.want(p.reader("TextLineDataset", "", "a", "empty", "absent", "b"), "\ufeff1", "", "23", "\xff", "NOT_FOUND", "4")
	p.want(p.reader("TextLineDataset", "GZIP", "a", "z"), "DATA_LOSS", "x", "y")
	p.Env.Files = nil
	p.want(p.reader("TextLineDataset", "", "a"), "PERMISSION_DENIED")
}

func TestRecords(t *testing.T) {
	// tf.io.TFRecordWriter's file of "ab" and "".
	written, err := hex.DecodeString("020000000000000078270b3461621cb0f0f4000000000000000029039807d8ea82a2")
	if err != nil {
		t.Fatal(err)
	}
	whole := string(written)
	p := newPipeline(t, map[string]string{
		"whole": whole, "cut": whole[:len(whole)-1], "changed": whole[:12] + "c" + whole[13:], "text": "no records here",
	})
	p.want(p.reader("TFRecordDataset", "", "whole", "cut", "changed", "text"),
		"ab", "", "ab", "DATA_LOSS", "DATA_LOSS", "DATA_LOSS")
	p.want(p.op("TFRecordDatasetV2", nil, dense.Vector("whole"), dense.Scalar(""), number(0), dense.Vector[int64](18)), "")
}

func TestFilesAreClosedEarly(t *testing.T) {
	p := newPipeline(t, map[string]string{"a": "1\n2\n"})
	lines := p.reader("TextLineDataset", "", "a")
	p.want(p.op("RepeatDataset", nil, p.op("TakeDataset", nil, lines, number(1)), number(3)), "1", "1", "1")
	for _, op := range []string{"DeleteIterator", "DeleteMultiDeviceIterator"} {
		it := p.iterate(lines)
		p.op("IteratorGetNext", nil, it)
		p.op(op, nil, it, dense.Box(dense.Variant, nil))
		_, err := p.try("IteratorGetNext", nil, it)
		if statustest.Want(t, err, status.FailedPrecondition); p.files.open != 0 {
			t.Errorf("%s left a file open", op)
		}
	}
}

func TestCacheReadsOnce(t *testing.T) {
	p := newPipeline(t, map[string]string{"a": "1\n2\n"})
	cached := p.op("CacheDataset", nil, p.reader("TextLineDataset", "", "a"), dense.Scalar(""))
	p.want(p.op("TakeDataset", nil, cached, number(1)), "1")
	p.want(cached, "1", "2")
	clear(p.files.content)
	p.want(cached, "1", "2")
}

func TestShardingByFile(t *testing.T) {
	p := newPipeline(t, map[string]string{"a": "1\n2\n", "b": "3\n", "c": "4\n"})
	constant := func(name string, value *dense.Tensor) *pb.NodeDef {
		return &pb.NodeDef{Name: name, Op: "Const", Attr: ops.Attrs{"dtype": value.DType(), "value": value}.Encode()}
	}
	read := &pb.FunctionDef{
		Signature: &pb.OpDef{Name: "read", InputArg: []*pb.OpDef_ArgDef{{Name: "name", Type: pb.DataType(dense.String)}},
			OutputArg: []*pb.OpDef_ArgDef{{Name: "out", Type: pb.DataType(dense.Variant)}}},
		NodeDef: []*pb.NodeDef{constant("plain", dense.Scalar("")), constant("size", number(0)),
			{Name: "lines", Op: "TextLineDataset", Input: []string{"name", "plain:output:0", "size:output:0"}}},
		Ret: map[string]string{"out": "lines:handle:0"},
	}
	p.Env.Library = func(string) (*pb.FunctionDef, error) { return read, nil }
	names := p.op("TensorSliceDataset", nil, dense.Vector("a", "b", "c"))
	shuffled := p.op("ShuffleDataset", nil, names, number(1), number(0), number(0))
	lines := p.op("FlatMapDataset", ops.Attrs{"f": &pb.NameAttrList{Name: "read"}}, shuffled)
	p.Env.Library = nil // The dataset has what it needs.
	p.want(p.op("AutoShardDataset", nil, lines, number(2), number(0)), "1", "2", "4")
	p.want(p.op("AutoShardDataset", nil, lines, number(2), number(1)), "3")
	p.want(p.op("AutoShardDataset", nil, lines, number(4), number(3)), "INVALID_ARGUMENT")
	_, err := p.try("AutoShardDataset", ops.Attrs{"auto_shard_policy": 1}, names, number(2), number(0))
	statustest.Want(t, err, status.NotFound, "by DATA")
}

func TestOptionsAreMerged(t *testing.T) {
	p := newPipeline(t, nil)
	d := p.op("TensorDataset", nil, dense.Scalar("x"))
	for _, options := range []string{"\x08\x00", "\x08\x01"} {
		d = p.op("OptionsDataset", ops.Attrs{"serialized_options": options}, d)
	}
	opstest.Equal(t, p.op("GetOptions", nil, d), dense.Scalar("\x08\x00\x08\x01"))
}

func TestAnEndlessPullCanBeCancelled(t *testing.T) {
	p := newPipeline(t, nil)
	endless := p.op("RepeatDataset", nil, p.op("TensorDataset", nil, dense.Scalar("x")), number(-1))
	it := p.iterate(p.op("IgnoreErrorsDataset", nil, p.op("SkipDataset", nil, endless, number(1<<62))))
	ctx, cancel := context.WithCancel(t.Context())
	p.Env.Context = ctx
	go cancel()
	_, err := p.try("IteratorGetNext", nil, it)
	statustest.Want(t, err, status.Cancelled)
}

// FuzzRecords reads a file as it is, and as the one record of a file with right checksums.
func FuzzRecords(f *testing.F) {
	written := slices.Concat(framed([]byte("ab")), framed(nil))
	f.Add(written, uint64(2))
	f.Add(gzipped(f, written), uint64(1<<40))
	f.Add([]byte("x\x9c\x03\x00\x00\x00\x00\x01"), uint64(math.MaxUint64))
	f.Fuzz(func(t *testing.T, data []byte, length uint64) {
		const head = 12 // What follows it is the length with its checksum.
		lying := append(framed(binary.LittleEndian.AppendUint64(nil, length))[head:], data...)
		p := newPipeline(t, map[string]string{
			"raw": string(data), "lying": string(lying), "framed": string(framed(data)),
		})
		p.want(p.reader("TFRecordDataset", "", "framed"), string(data))
		for _, compression := range []string{"", "GZIP", "ZLIB"} {
			it := p.iterate(p.reader("TFRecordDataset", compression, "raw", "lying"))
			fuzztest.Check(t, fuzztest.Budget(len(data)), func() error {
				for {
					if _, err := p.try("IteratorGetNext", nil, it); status.CodeOf(err) == status.OutOfRange {
						return nil
					} else if fuzztest.IsFault(err) {
						return err
					}
				}
			})
		}
	})
}

func framed(record []byte) []byte { return tfrecord.Append(nil, record) }

func gzipped(t testing.TB, data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestCompressedFilesAreHeldToTheMemoryLimit(t *testing.T) {
	p := newPipeline(t, map[string]string{"bomb": string(gzipped(t, framed(make([]byte, 3<<20))))})
	p.Env.Limits.Memory = 1 << 20
	p.want(p.reader("TFRecordDataset", "GZIP", "bomb"), "RESOURCE_EXHAUSTED")
	p.want(p.reader("TextLineDataset", "GZIP", "bomb"), "RESOURCE_EXHAUSTED")
}
