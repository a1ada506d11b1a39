package bundle

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/snappy"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fuzztest"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// crafted returns a bundle with the prefix "c" whose index has valid checksums, whatever it says.
func crafted(t *testing.T, entries entrySet, order pb.BundleHeaderProto_Endianness, data []byte) fstest.MapFS {
	t.Helper()
	var index bytes.Buffer
	if err := entries.writeIndex(&index, 1, order); err != nil {
		t.Fatal(err)
	}
	return fstest.MapFS{"c.index": {Data: index.Bytes()}, ShardName("c", 0, 1): {Data: data}}
}

// tableOf returns a table of one block.
func tableOf(block []byte, compression byte) []byte {
	file, handle := appendBlock(nil, block, compression)
	return finishTable(file, []record{{"\xff", handle}})
}

func entry(dtype dense.DType, offset, size int64, summed []byte, shape ...int) *pb.BundleEntryProto {
	return &pb.BundleEntryProto{
		Dtype: pb.DataType(dtype), Shape: wire.EncodeShape(shape), Offset: offset, Size: size,
		Crc32C: mask(extendChecksum(0, summed)),
	}
}

func TestReadsSnappyBlocks(t *testing.T) {
	files := fixtures(t)
	block := encodeBlock(must(parseTable(files["sliced.index"].Data))(t), restartInterval)
	files["sliced.index"].Data = tableOf(snappy.Encode(nil, block), snappyBlock)
	wantTensor(t, must(Open(files, "sliced"))(t), "rows", "", count(t, dense.Float32, 4, 6))

	files["sliced.index"].Data = tableOf(binary.AppendUvarint(nil, math.MaxInt32), snappyBlock)
	_, err := Open(files, "sliced")
	wantError(t, err, status.DataLoss, "malformed")
}

func TestReadsBigEndian(t *testing.T) {
	numbers := []byte{0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0}
	lengthsSum := string(binary.BigEndian.AppendUint32(nil, mask(extendChecksum(0, []byte{0, 0, 0, 2}))))
	r := must(Open(crafted(t, entrySet{
		"float":   entry(dense.Float32, 0, 8, numbers, 2),
		"complex": entry(dense.Complex64, 0, 8, numbers),
		"short":   entry(dense.Uint16, 0, 2, numbers[:2]),
		"string":  entry(dense.String, 8, 7, []byte("\x00\x00\x00\x02"+lengthsSum+"hi")),
	}, pb.BundleHeaderProto_BIG, append(numbers, "\x02"+lengthsSum+"hi"...)), "c"))(t)
	wantTensor(t, r, "float", "", dense.Vector[float32](1, -2))
	wantTensor(t, r, "complex", "", dense.Scalar[complex64](1-2i))
	wantTensor(t, r, "short", "", dense.Scalar[uint16](0x3f80))
	wantTensor(t, r, "string", "", dense.Scalar("hi"))
}

func TestRefusesImpossibleEntries(t *testing.T) {
	data := make([]byte, 8)
	halves := func(first, second extent, secondOffset int64) entrySet {
		whole := entry(dense.Uint8, 0, 0, nil, 8)
		whole.Slices = []*pb.TensorSliceProto{slice{first}.encode(), slice{second}.encode()}
		return entrySet{
			"x":                    whole,
			slice{first}.key("x"):  entry(dense.Uint8, 0, 4, data[:4], 4),
			slice{second}.key("x"): entry(dense.Uint8, secondOffset, 4, data[:4], 4),
		}
	}
	for name, c := range map[string]struct {
		entries entrySet
		text    string
	}{
		"huge shape":      {entrySet{"x": entry(dense.Float32, 0, 8, data, 1<<20, 1<<20)}, "gives 8 bytes"},
		"many strings":    {entrySet{"x": entry(dense.String, 0, 8, data, 1<<30)}, "gives 8 bytes"},
		"odd strings":     {entrySet{"x": entry(dense.String, 0, 8, data, 2)}, "don't add up"},
		"unknown shape":   {entrySet{"x": entry(dense.Uint8, 0, 8, data, dense.Unknown)}, "no valid shape"},
		"past the end":    {entrySet{"x": entry(dense.Uint8, 0, 1<<30, data, 1<<30)}, "cut short"},
		"overflow":        {entrySet{"x": entry(dense.Uint8, math.MaxInt64, 8, data, 8)}, "at offset"},
		"shared elements": {halves(extent{0, 4}, extent{3, 4}, 4), "overlap"},
		"shared bytes":    {halves(extent{0, 4}, extent{4, 4}, 2), "overlap"},
		"slice outside":   {halves(extent{0, 4}, extent{5, 4}, 4), "doesn't fit"},
		"short slice":     {halves(extent{0, 4}, extent{4, 3}, 4), "is stored"},
	} {
		t.Run(name, func(t *testing.T) {
			_, errs := readAll(crafted(t, c.entries, hostOrder(), data), "c")
			if len(errs) != 1 {
				t.Fatalf("got the errors %v, want one", errs)
			}
			wantError(t, errs[0], status.DataLoss, c.text)
		})
	}
}

// FuzzRead mutates the index's block inside its checksum, which would otherwise stop every mutation.
func FuzzRead(f *testing.F) {
	files := fixtures(f)
	for prefix, shards := range map[string]int{"dtypes": 1, "sliced": 2} {
		records := must(parseTable(files[IndexName(prefix)].Data))(f)
		f.Add(encodeBlock(records, restartInterval), files[ShardName(prefix, 0, shards)].Data)
	}
	f.Fuzz(func(t *testing.T, block, data []byte) {
		var tensors map[string]*dense.Tensor
		var errs []error
		fuzztest.Check(t, fuzztest.Budget(len(block)+len(data)), func() error {
			tensors, errs = readAll(fstest.MapFS{
				"f.index": {Data: tableOf(block, plainBlock)}, ShardName("f", 0, 1): {Data: data},
				ShardName("f", 0, 2): {Data: data}, ShardName("f", 1, 2): files[ShardName("sliced", 1, 2)],
			}, "f")
			return nil
		})
		for key, tensor := range tensors {
			if tensor.Len() > len(data)+len(files[ShardName("sliced", 1, 2)].Data) {
				t.Errorf("%q is %v, which is more than the files hold", key, tensor)
			}
		}
		for _, err := range errs {
			if code := status.CodeOf(err); code == status.Unknown || code == status.ResourceExhausted {
				t.Error(err)
			}
		}
	})
}

func FuzzParseTable(f *testing.F) {
	f.Add(fixtures(f)["sliced.index"].Data)
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := parseTable(file); err != nil {
			wantError(t, err, status.DataLoss, "")
		}
	})
}
