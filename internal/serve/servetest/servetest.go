// Package servetest writes the models that tests of the server load.
package servetest

import (
	"path"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
	"github.com/tenon-ml/tenon/vfs"
)

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Write writes a file, and the folders that it needs.
func Write(t testing.TB, name string, data []byte) {
	t.Helper()
	folder, _ := path.Split(name)
	check(t, vfs.MakeFolders(t.Context(), folder))
	check(t, vfs.WriteFile(t.Context(), name, data))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// HalfPlus saves a model that computes y = x/2 + offset from a vector. The offset is the first of so many weights, and
// the signature "count" adds x to a total.
func HalfPlus(t testing.TB, folder string, offset float32, weights int) {
	t.Helper()
	values, scope := make([]float32, weights), eager.NewScope(t.Context())
	values[0] = offset
	table, total := eager.NewVariable(scope, "table", values), eager.NewVariable(scope, "total", []float32{0})
	inputs := []tenon.Spec{{Key: "x", DType: tensor.Float32, Shape: tensor.Shape{-1}}}
	check(t, tenon.Save(t.Context(), folder, tenon.Endpoint{
		Inputs: inputs, Outputs: []string{"y"},
		Body: func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			zeros := op.Cast(s, op.Less(s, in[0], in[0]), tensor.Int32)
			return []*eager.Handle{op.Add(s, op.Mul(s, in[0], 0.5), op.Gather(s, table.Read(s), zeros, 0))}
		},
	}, tenon.Endpoint{
		Key: "count", Inputs: inputs, Outputs: []string{"total"},
		Body: func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			total.AssignAdd(s, op.Sum(s, op.Reshape(s, in[0], -1, 1), 0))
			return []*eager.Handle{op.Add(s, op.Mul(s, in[0], 0), total.Read(s))}
		},
	}))
}

type refs = map[string]graphtest.Ref

// Zoo writes a model in the style of TensorFlow 1, with these signatures:
//
//	serving_default  y = x/2 + 2
//	echo             n (int64), flag and s come back as n, flag, text and text_bytes; flag has a default
//	regress          x/2 + 2 of the feature x, times the feature k, which defaults to 1
//	classify         the classes "low" and "high", with the scores x and -x
//	total            the sum of x, and x
//	share            x over the sum of x
//	lookup           element i of [10, 20, 30]
//	spin             counts to n
func Zoo(t testing.TB, folder string) {
	t.Helper()
	b, signatures := graphtest.New(), map[string]*pb.SignatureDef{}
	declare := func(key, method string, inputs, outputs refs) {
		signatures[key] = &pb.SignatureDef{
			MethodName: "tensorflow/serving/" + method, Inputs: infos(inputs), Outputs: infos(outputs),
		}
	}
	halfPlusTwo := func(x graphtest.Ref) graphtest.Ref { return b.Op("AddV2", b.Op("Mul", x, 0.5), 2.0) }
	x := b.Input("x", dense.Float32, -1)
	declare("serving_default", "predict", refs{"x": x}, refs{"y": halfPlusTwo(x)})
	sum := b.Op("Sum", x, []int{0})
	declare("total", "predict", refs{"x": x}, refs{"sum": sum, "x": b.Op("Identity", x)})
	declare("share", "predict", refs{"x": x}, refs{"share": b.Op("RealDiv", x, sum)})

	n, flag, s := b.Input("n", dense.Int64), b.Input("flag", dense.Bool), b.Input("s", dense.String)
	declare("echo", "predict", refs{"n": n, "flag": flag, "s": s}, refs{
		"n": b.Op("Identity", n), "flag": b.Op("Identity", flag), "text": b.Op("Identity", s),
		"text_bytes": b.Op("Identity", s),
	})
	fallback, err := wire.EncodeTensor(dense.Vector(true))
	check(t, err)
	signatures["echo"].Defaults = map[string]*pb.TensorProto{"flag": fallback}

	examples := b.Input("examples", dense.String, -1)
	features := b.Ops("ParseExample", examples, dense.Vector[string](), dense.Scalar("x"), dense.Scalar("k"),
		dense.Vector[float32](), dense.Vector[int64](1), ops.Attrs{
			"Nsparse": 0, "Ndense": 2, "sparse_types": []dense.DType{},
			"Tdense":       []dense.DType{dense.Float32, dense.Int64},
			"dense_shapes": []dense.Shape{{1}, {1}},
		})
	factor := b.Op("Cast", features[1], ops.Attrs{"DstT": dense.Float32})
	declare("regress", "regress", refs{"inputs": examples},
		refs{"outputs": b.Op("Mul", halfPlusTwo(features[0]), factor)})
	scores := b.Op("Mul", features[0], dense.Vector[float32](1, -1))
	classes := b.Op("BroadcastTo", dense.Vector("low", "high"), b.Op("Shape", scores))
	declare("classify", "classify", refs{"inputs": examples}, refs{"scores": scores, "classes": classes})

	i := b.Input("i", dense.Int32, -1)
	declare("lookup", "predict", refs{"i": i}, refs{"value": b.Op("GatherV2", []int{10, 20, 30}, i, 0)})
	times := b.Input("times", dense.Int32)
	spun := b.Repeat(times, []graphtest.Ref{b.Const(dense.Vector(make([]float32, 1<<12)...))},
		func(f *graphtest.Builder, _ graphtest.Ref, state []graphtest.Ref) []graphtest.Ref {
			return []graphtest.Ref{f.Op("AddV2", state[0], 1.0)}
		})
	declare("spin", "predict", refs{"n": times}, refs{"count": b.Op("Max", spun[0], []int{0})})

	data, err := proto.Marshal(&pb.SavedModel{SavedModelSchemaVersion: 1, MetaGraphs: []*pb.MetaGraphDef{{
		MetaInfoDef: &pb.MetaGraphDef_MetaInfoDef{Tags: []string{"serve"}}, GraphDef: b.Graph, SignatureDef: signatures,
	}}})
	check(t, err)
	Write(t, vfs.Join(folder, "saved_model.pb"), data)
}

func infos(tensors refs) map[string]*pb.TensorInfo {
	infos := map[string]*pb.TensorInfo{}
	for key, ref := range tensors {
		infos[key] = &pb.TensorInfo{
			Encoding: &pb.TensorInfo_Name{Name: ref.Name}, Dtype: pb.DataType(ref.DType),
			TensorShape: wire.EncodeShape(dense.AnyShape()),
		}
	}
	return infos
}
