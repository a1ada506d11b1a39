package tenon_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fuzztest"
	g "github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
)

// runLimited runs a graph of the int32 scalar n.
func runLimited(t testing.TB, limits tenon.Limits, n int32, build func(b *g.Builder, n g.Ref) g.Ref) error {
	b := g.New()
	b.Op("Identity", build(b, b.Input("n", dense.Int32)), g.Named("y"))
	model, err := tenon.LoadBytes(t.Context(), b.Bytes(), tenon.WithLimits(limits), tenon.WithSignatures())
	if err != nil {
		return err
	}
	signature, err := model.Subgraph(t.Context(), []string{"n"}, []string{"y"})
	if err == nil {
		_, err = signature.Run(t.Context(), tenon.Tensors{"n": from(n)})
	}
	return err
}

func vectorOf(b *g.Builder, n g.Ref, value any) g.Ref { return b.Op("Fill", b.Op("Pack", n), value) }

func repeat(b *g.Builder, n, start g.Ref, step func(f *g.Builder, i, x g.Ref) g.Ref) g.Ref {
	return b.Repeat(n, []g.Ref{start}, func(f *g.Builder, i g.Ref, x []g.Ref) []g.Ref {
		return []g.Ref{step(f, i, x[0])}
	})[0]
}

var numbers = ops.Attrs{"output_types": []dense.DType{dense.Int64}, "output_shapes": []dense.Shape{nil}}

func long(b *g.Builder, n any) g.Ref { return b.Op("Cast", n, ops.Attrs{"DstT": dense.Int64}) }

func numbersTo(b *g.Builder, n any) g.Ref {
	return b.Op("RangeDataset", long(b, 0), long(b, n), long(b, 1), numbers)
}

func onlyElement(b *g.Builder, d g.Ref) g.Ref {
	return b.Op("DatasetToSingleElement", b.Op("TakeDataset", d, long(b, 1), numbers), numbers)
}

// TestMemoryLimit runs each graph with a size that fits 4 MiB, and with one that would fill any machine.
func TestMemoryLimit(t *testing.T) {
	kilobyte := dense.Scalar(strings.Repeat("x", 1024))
	for name, build := range map[string]func(b *g.Builder, n g.Ref) g.Ref{
		"one tensor": func(b *g.Builder, n g.Ref) g.Ref { return vectorOf(b, b.Op("Minimum", n, 1<<27), 1.0) },
		"a tensor that doubles": func(b *g.Builder, n g.Ref) g.Ref {
			return repeat(b, n, b.Const([]int{1}), func(f *g.Builder, _, x g.Ref) g.Ref {
				return f.Op("ConcatV2", x, x, 0)
			})
		},
		"a string that doubles": func(b *g.Builder, n g.Ref) g.Ref {
			return repeat(b, n, b.Const(kilobyte), func(f *g.Builder, _, x g.Ref) g.Ref {
				return f.Op("StringJoin", x, x)
			})
		},
		"a string that is shared": func(b *g.Builder, n g.Ref) g.Ref {
			return b.Op("StringUpper", vectorOf(b, b.Op("Minimum", n, 1<<17), kilobyte))
		},
		"a rewrite": func(b *g.Builder, n g.Ref) g.Ref {
			text := b.Op("ReduceJoin", vectorOf(b, b.Op("Minimum", n, 1<<17), dense.Scalar("x")), 0)
			return b.Op("RegexReplace", text, dense.Scalar("x"), text)
		},
		"a list": func(b *g.Builder, n g.Ref) g.Ref {
			list := b.Op("EmptyTensorList", -1, -1, ops.Attrs{"element_dtype": dense.Int32})
			return b.Op("TensorListLength", repeat(b, n, list, func(f *g.Builder, i, list g.Ref) g.Ref {
				return f.Op("TensorListPushBack", list, i)
			}))
		},
		"optionals in optionals": func(b *g.Builder, n g.Ref) g.Ref {
			return b.Op("OptionalHasValue", repeat(b, n, b.Op("OptionalNone"), func(f *g.Builder, _, x g.Ref) g.Ref {
				return f.Op("OptionalFromValue", x)
			}))
		},
		"a table": func(b *g.Builder, n g.Ref) g.Ref {
			table := b.Op("MutableHashTableV2", ops.Attrs{"key_dtype": dense.Int32, "value_dtype": dense.Int32})
			return b.Op("LookupTableSizeV2", repeat(b, n, table, func(f *g.Builder, i, table g.Ref) g.Ref {
				f.Op("LookupTableInsertV2", table, i, i)
				return table
			}))
		},
		"a shuffle": func(b *g.Builder, n g.Ref) g.Ref {
			return onlyElement(b, b.Op("ShuffleDataset", numbersTo(b, n), long(b, n), long(b, 1), long(b, 1), numbers))
		},
	} {
		t.Run(name, func(t *testing.T) {
			limits := tenon.Limits{Memory: 4 << 20}
			statustest.Want(t, runLimited(t, limits, 8, build), status.OK)
			runtime.GC() // A run may take the room of any garbage that was in the heap at its start.
			fuzztest.Check(t, 100<<20, func() error {
				err := runLimited(t, limits, 1<<30, build)
				statustest.Want(t, err, status.ResourceExhausted, "memory limit is 4 MiB", "Limits.Memory")
				return err
			})
		})
	}
}

func TestALoopMayAllocateMoreThanItKeeps(t *testing.T) {
	err := runLimited(t, tenon.Limits{Memory: 4 << 20}, 200, func(b *g.Builder, n g.Ref) g.Ref {
		start := b.Const(dense.Scalar(strings.Repeat("x", 1<<17)))
		return repeat(b, n, start, func(f *g.Builder, _, x g.Ref) g.Ref {
			return f.Op("StringJoin", x, dense.Scalar("y"))
		})
	})
	statustest.Want(t, err, status.OK)
}

func TestTensorsAndConstantsCountTogether(t *testing.T) {
	const floats = 1 << 18
	sumOf := func(part func(b *g.Builder) g.Ref) func(*g.Builder, g.Ref) g.Ref {
		return func(b *g.Builder, _ g.Ref) g.Ref { return b.Op("AddN", part(b), part(b), part(b), part(b), part(b)) }
	}
	for want, build := range map[string]func(*g.Builder, g.Ref) g.Ref{
		"tensors together": sumOf(func(b *g.Builder) g.Ref {
			return b.Op("RandomUniform", []int{floats}, ops.Attrs{"dtype": dense.Float32})
		}),
		"constants": sumOf(func(b *g.Builder) g.Ref {
			zeros := &pb.TensorProto{Dtype: pb.DataType(dense.Float32),
				TensorShape: ops.Attr(dense.Shape{floats}).GetShape()}
			zeros.FloatVal = []float32{float32(len(b.Graph.GetNode()))}
			value := &pb.AttrValue{Value: &pb.AttrValue_Tensor{Tensor: zeros}}
			return b.Op("Const", ops.Attrs{"dtype": dense.Float32, "value": value})
		}),
	} {
		statustest.Want(t, runLimited(t, tenon.Limits{Memory: 4 << 20}, 0, build), status.ResourceExhausted, want)
		statustest.Want(t, runLimited(t, tenon.Limits{Memory: 8 << 20}, 0, build), status.OK)
	}
}

func TestFoldingIsHeldToTheMemoryLimit(t *testing.T) {
	fuzztest.Check(t, 32<<20, func() error {
		return runLimited(t, tenon.Limits{Memory: 4 << 20}, 0, func(b *g.Builder, _ g.Ref) g.Ref {
			x := b.Op("Fill", []int{1 << 16}, 1.0)
			for range 1000 {
				x = b.Op("Neg", x)
			}
			return x
		})
	})
}

func TestCompressedInputs(t *testing.T) {
	picture := image.NewGray(image.Rect(0, 0, 1200, 1200))
	for op, encode := range map[string]func(w io.Writer) error{
		"DecodePng":  func(w io.Writer) error { return png.Encode(w, picture) },
		"DecodeJpeg": func(w io.Writer) error { return jpeg.Encode(w, picture, nil) },
		"DecodeGif":  func(w io.Writer) error { return gif.Encode(w, picture, &gif.Options{NumColors: 2}) },
		"DecodeCompressed": func(w io.Writer) error {
			packer := gzip.NewWriter(w)
			must(packer.Write(picture.Pix))
			return packer.Close()
		},
	} {
		var file bytes.Buffer
		statustest.Want(t, encode(&file), status.OK)
		build := func(b *g.Builder, _ g.Ref) g.Ref {
			return b.Op(op, dense.Scalar(file.String()), ops.Attrs{"compression_type": "GZIP"})
		}
		statustest.Want(t, runLimited(t, tenon.Limits{}, 0, build), status.OK)
		statustest.Want(t, runLimited(t, tenon.Limits{Memory: 1 << 20}, 0, build), status.ResourceExhausted,
			op, "1 MiB")
	}
}

func TestEagerOpsHaveTheMemoryLimit(t *testing.T) {
	s := eager.NewContext(eager.Config{Limits: eager.Limits{Memory: 1 << 20}}).NewScope(t.Context())
	weights := eager.NewVariable(s, "weights", make([]float32, 1<<20))
	weights.Assign(s, make([]float32, 1<<20))
	statustest.Want(t, cmp.Or(weights.Err(), s.Err()), status.OK)
	for range 8 {
		statustest.Want(t, raw.Fill(s, []int32{1 << 17}, float32(1)).Err(), status.OK)
	}
	statustest.Want(t, raw.Fill(s, []int32{1 << 20}, float32(1)).Err(), status.ResourceExhausted, "Limits.Memory")
}

func call(b *g.Builder, f *pb.NameAttrList, x g.Ref) g.Ref {
	return b.Op("PartitionedCall", x, ops.Attrs{"f": f, "Tout": g.DTypes(x)})
}

// callTree returns a graph of so many levels of functions, each of which calls the next some times.
func callTree(levels, calls int) func(b *g.Builder, n g.Ref) g.Ref {
	return func(b *g.Builder, n g.Ref) g.Ref {
		var inner *pb.NameAttrList
		for range levels {
			inner = b.Function(g.DTypes(n), func(f *g.Builder, x []g.Ref) []g.Ref {
				for i := 0; i < calls && inner != nil; i++ {
					x[0] = call(f, inner, x[0])
				}
				return []g.Ref{f.Op("Neg", x[0])}
			})
		}
		return call(b, inner, n)
	}
}

func TestNodeLimit(t *testing.T) {
	fuzztest.Check(t, 8<<20, func() error {
		err := runLimited(t, tenon.Limits{}, 1, callTree(100, 2))
		statustest.Want(t, err, status.ResourceExhausted, "2000000 nodes", "Limits.Nodes")
		return err
	})
	statustest.Want(t, runLimited(t, tenon.Limits{Nodes: 500}, 1, callTree(8, 2)), status.ResourceExhausted,
		"500 nodes")
	statustest.Want(t, runLimited(t, tenon.Limits{Nodes: 1000}, 1, callTree(8, 2)), status.OK)
}

func TestDepthLimit(t *testing.T) {
	statustest.Want(t, runLimited(t, tenon.Limits{}, 1, callTree(300, 1)), status.Unimplemented, "256", "Limits.Depth")
	statustest.Want(t, runLimited(t, tenon.Limits{Depth: 300}, 1, callTree(300, 1)), status.OK)
	switches := func(b *g.Builder, n g.Ref) g.Ref {
		for i := range 100 {
			n = b.Op("Switch", n, b.Op("Less", n, -i))
		}
		return n
	}
	statustest.Want(t, runLimited(t, tenon.Limits{Depth: 2}, 1, switches), status.Unimplemented, "Limits.Depth")
	statustest.Want(t, runLimited(t, tenon.Limits{}, 1, switches), status.OK)
}

func TestDatasetsDoNotOverflowTheStack(t *testing.T) {
	self, arg := &pb.NameAttrList{Name: "function_0"}, []dense.DType{dense.Int64}
	for want, build := range map[string]func(b *g.Builder, n g.Ref) g.Ref{
		"stages": func(b *g.Builder, n g.Ref) g.Ref {
			return onlyElement(b, repeat(b, n, numbersTo(b, 1), func(f *g.Builder, _, d g.Ref) g.Ref {
				return f.Op("TakeDataset", d, long(f, 1), numbers)
			}))
		},
		"10000 stages": func(b *g.Builder, _ g.Ref) g.Ref {
			endless := func(f *g.Builder) g.Ref {
				return f.Op("FlatMapDataset", numbersTo(f, 1), numbers, ops.Attrs{"f": self})
			}
			b.Function(arg, func(f *g.Builder, _ []g.Ref) []g.Ref { return []g.Ref{endless(f)} })
			return onlyElement(b, endless(b))
		},
		"depth limit": func(b *g.Builder, _ g.Ref) g.Ref {
			endless := func(f *g.Builder) g.Ref {
				return onlyElement(f, f.Op("MapDataset", numbersTo(f, 1), numbers, ops.Attrs{"f": self}))
			}
			b.Function(arg, func(f *g.Builder, _ []g.Ref) []g.Ref { return []g.Ref{endless(f)} })
			return endless(b)
		},
	} {
		err := runLimited(t, tenon.Limits{Depth: 16}, 1<<30, build)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.500v, want %q", err, want)
		}
	}
}

func TestSharedVariantsAreNotUnfolded(t *testing.T) {
	err := runLimited(t, tenon.Limits{Memory: 4 << 20}, 60, func(b *g.Builder, n g.Ref) g.Ref {
		tree := repeat(b, n, b.Op("OptionalNone"), func(f *g.Builder, _, x g.Ref) g.Ref {
			return f.Op("OptionalFromValue", x, x)
		})
		return b.Op("OptionalHasValue", b.Op("ZerosLike", tree))
	})
	statustest.Want(t, err, status.ResourceExhausted, "memory limit")
}

func TestNestedMessages(t *testing.T) {
	const levels = 100_000
	// An AttrValue holds a function, which holds an entry, which holds an AttrValue. They are built back to front.
	var backwards []byte
	wrap := func(fields ...protowire.Number) {
		for _, field := range fields {
			head := protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.BytesType), uint64(len(backwards)))
			slices.Reverse(head)
			backwards = append(backwards, head...)
		}
	}
	for range levels {
		wrap(10, 2, 2)
	}
	wrap(10, 2, 5, 1)
	slices.Reverse(backwards)
	b := g.New()
	b.Const(1)
	text := `node { name: "x" op: "NoOp" ` + strings.Repeat("a { ", levels) + strings.Repeat("}", levels+1)
	for _, data := range [][]byte{append(b.Bytes(), backwards...), []byte(text)} {
		_, err := tenon.LoadBytes(t.Context(), data)
		statustest.Want(t, err, status.DataLoss, "dep")
	}
}
