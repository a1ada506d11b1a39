package servable_test

import (
	"log/slog"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"

	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/serve/flow"
	"github.com/tenon-ml/tenon/internal/serve/servable"
	"github.com/tenon-ml/tenon/internal/serve/servetest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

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
		request := new(spb.PredictRequest)
		text := `inputs { key: "x" value { dtype: DT_FLOAT tensor_shape { dim { size: ` + size + ` } } float_val: 1 } }`
		if err := prototext.Unmarshal([]byte(text), request); err != nil {
			t.Fatal(err)
		}
		_, err := version.Predict(t.Context(), request)
		statustest.Want(t, err, want)
	}
	predict("200", status.OK)
	statustest.Want(t, gate.Reserve(60), status.OK) // Another request's.
	predict("10", status.OK)
	predict("11", status.ResourceExhausted)
	predict("200", status.ResourceExhausted)
	statustest.Want(t, gate.Reserve(40), status.OK)
}
