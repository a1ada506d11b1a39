package bundle

import (
	"bytes"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fuzztest"
	"github.com/tenon-ml/tenon/status"
)

func TestReadsVersion1(t *testing.T) {
	r := must(Open(fixtures(t), "old.ckpt"))(t)
	for _, dtype := range numberTypes {
		if dtype != dense.Bfloat16 && dtype != dense.Uint32 && dtype != dense.Uint64 {
			wantTensor(t, r, dtype.String(), "", count(t, dtype, 2, 3))
		}
	}
	wantTensor(t, r, "empty", "", count(t, dense.Float32, 0, 3))
	wantTensor(t, r, "scalar", "", count(t, dense.Float32))
	wantTensor(t, r, "words", "", dense.Vector("0", "", "2"))

	sharded := must(Open(fixtures(t), "old-?????-of-00002"))(t)
	if got := sharded.Keys(); !slices.Equal(got, []string{"columns", "whole"}) || sharded.Digest() == r.Digest() {
		t.Errorf("the shards have the keys %q and the digest %x", got, sharded.Digest())
	}
	for _, key := range sharded.Keys() {
		wantTensor(t, sharded, key, "", count(t, dense.Float32, 4, 6))
		wantTensor(t, sharded, key, "4 6 0,2:1,2", dense.Of([]float32{1, 2, 7, 8}, 2, 2))
	}
	_, err := must(Open(fixtures(t), "old-00000-of-00002"))(t).Read("columns")
	wantError(t, err, status.DataLoss, "8 of the 24")
}

func TestRefusesDamagedVersion1(t *testing.T) {
	files := fixtures(t)
	delete(files, "old-00001-of-00002")
	_, err := Open(files, "old-?????-of-00002")
	wantError(t, err, status.NotFound, "old-00001-of-00002 is missing")

	records := must(parseTable(files["old-00000-of-00002"].Data))(t)
	files["old.ckpt"].Data[100]++
	files["lacking"] = &fstest.MapFile{Data: encodeTable(records[:2])}
	for name, says := range map[string]string{"old.ckpt": "checksum", "lacking": `"whole" is missing`} {
		_, err = Open(files, name)
		wantError(t, err, status.DataLoss, says)
	}
	records[2].value = records[1].value
	files["short"] = &fstest.MapFile{Data: encodeTable(records)}
	_, err = must(Open(files, "short"))(t).Read("whole")
	wantError(t, err, status.DataLoss, "too few values")
}

func TestSaysWhichPrefixWasMeant(t *testing.T) {
	files := fixtures(t)
	files["model/variables/variables.index"], files["run/a.index"] = files["dtypes.index"], files["dtypes.index"]
	files["run/b.index"], files["notes"] = files["dtypes.index"], &fstest.MapFile{Data: bytes.Repeat([]byte("a"), 99)}
	for name, says := range map[string]string{
		"dtypes.index": "give dtypes:", ShardName("sliced", 1, 2): "give sliced:", "run": "give run/a or run/b:",
		"model": "give model/variables/variables:", "absent": "absent.index is missing", "notes": "notes.index is missing",
	} {
		_, err := Open(files, name)
		wantError(t, err, status.NotFound, says)
	}
}

func version1Blocks(t testing.TB) (blocks [][]byte) {
	for _, name := range []string{"old.ckpt", "old-00000-of-00002"} {
		blocks = append(blocks, encodeBlock(must(parseTable(fixtures(t)[name].Data))(t), restartInterval))
	}
	return blocks
}

// readVersion1 reads a file of any records whose checksum is right, and wants every failure to be a foreseen one.
func readVersion1(t *testing.T, block []byte) {
	_, errs := readAll(fstest.MapFS{"f": {Data: tableOf(block, plainBlock)}}, "f")
	for _, err := range errs {
		if code := status.CodeOf(err); code == status.Unknown || code == status.ResourceExhausted {
			t.Errorf("%q gives %v", block, err)
		}
	}
}

func TestVersion1WithAnyByteChanged(t *testing.T) {
	for _, block := range version1Blocks(t) {
		for i := range block {
			for _, change := range []byte{1, 8, 0x80} {
				block[i] ^= change
				readVersion1(t, block)
				block[i] ^= change
			}
		}
	}
}

func FuzzReadVersion1(f *testing.F) {
	for _, block := range version1Blocks(f) {
		f.Add(block)
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		fuzztest.Check(t, fuzztest.Budget(len(block)), func() error {
			readVersion1(t, block)
			return nil
		})
	})
}
