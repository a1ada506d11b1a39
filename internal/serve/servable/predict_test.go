package servable_test

import (
	"log/slog"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/serve/flow"
	"github.com/tenon-ml/tenon/internal/serve/servable"
	"github.com/tenon-ml/tenon/internal/serve/servetest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/internal/tfrecord"
	"github.com/tenon-ml/tenon/status"
)

func parse[T any, Message interface {
	*T
	proto.Message
}](t *testing.T, text string) Message {
	m := Message(new(T))
	if err := prototext.Unmarshal([]byte(text), m); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEveryKindOfRequestCountsAgainstTheModelsBytes(t *testing.T) {
	const (
		// The context's feature x is 2.0. With two examples it takes 2 × (16 + 17) bytes.
		input = `input { example_list_with_context { examples: ["", ""]
			context: "\n\x0f\n\r\n\x01x\x12\x08\x12\x06\n\x04\0\0\0@" } }`
		regress = `model_spec { signature_name: "regress" } `
	)
	folder, gate, ctx := t.TempDir()+"/1", flow.NewGate(1, 1, 100), t.Context()
	servetest.Zoo(t, folder)
	warmup, _ := proto.Marshal(parse[spb.PredictionLog](t, `regress_log { request { `+regress+input+` } }`))
	servetest.Write(t, folder+"/assets.extra/tf_serving_warmup_requests", tfrecord.Append(nil, warmup))
	statustest.Want(t, gate.Reserve(35), status.OK) // Another request's, which the warm-up doesn't mind.
	v, err := servable.Load(ctx, servable.Source{Name: "m", Number: 1, Folder: folder, Gate: gate},
		&servable.Settings{TensorBytes: 1000, Warmups: 1, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []status.Code{status.ResourceExhausted, status.OK} {
		_, err = v.Regress(ctx, parse[spb.ExamplesRequest](t, regress+input))
		statustest.Want(t, err, want)
		_, err = v.Classify(ctx, parse[spb.ExamplesRequest](t, `model_spec { signature_name: "classify" } `+input))
		statustest.Want(t, err, want)
		_, err = v.MultiInference(ctx, parse[spb.MultiInferenceRequest](t,
			`tasks { `+regress+`method_name: "tensorflow/serving/regress" } `+input))
		statustest.Want(t, err, want)
		_, err = v.Predict(ctx, parse[spb.PredictRequest](t, `model_spec { signature_name: "echo" }
			inputs { key: "n" value { dtype: DT_INT64 } }
			inputs { key: "s" value { dtype: DT_STRING string_val: "`+strings.Repeat("a", 66-8-16)+`" } }`))
		statustest.Want(t, err, want)
		gate.Free(1)
	}
	statustest.Want(t, gate.Reserve(67), status.OK)
}

func TestDescribedTensorsCountAgainstTheModelsBytes(t *testing.T) {
	folder, gate := t.TempDir()+"/1", flow.NewGate(1, 1, 100)
	servetest.HalfPlus(t, folder, 2, 1)
	version, err := servable.Load(t.Context(), servable.Source{Name: "m", Number: 1, Folder: folder, Gate: gate},
		&servable.Settings{TensorBytes: 1000, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	predict := func(size string, want status.Code) {
		t.Helper()
		text := `inputs { key: "x" value { dtype: DT_FLOAT tensor_shape { dim { size: ` + size + ` } } float_val: 1 } }`
		_, err := version.Predict(t.Context(), parse[spb.PredictRequest](t, text))
		statustest.Want(t, err, want)
	}
	predict("200", status.OK)
	statustest.Want(t, gate.Reserve(60), status.OK) // Another request's.
	predict("10", status.OK)
	predict("11", status.ResourceExhausted)
	predict("200", status.ResourceExhausted)
	statustest.Want(t, gate.Reserve(40), status.OK)
}
