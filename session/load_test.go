package session_test

import (
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/pb"
	st "github.com/tenon-ml/tenon/internal/sessiontest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/session"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

const models = "../testdata/savedmodels"

func TestLoadedSessionsAgreeWithModels(t *testing.T) {
	names := []string{"keras3_exported", "keras3_saved", "stateful", "tables", "tables_anonymous", "version1"}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			path, ctx := filepath.Join(models, name), t.Context()
			model, loaded := st.Must(tenon.Load(ctx, path)), st.Must(session.Load(ctx, path, nil))
			var meta pb.MetaGraphDef
			if err := proto.Unmarshal(loaded.MetaGraph, &meta); err != nil ||
				len(meta.GetGraphDef().GetNode()) != len(loaded.Graph().Nodes()) {
				t.Errorf("the MetaGraphDef is not the graph's: %v", err)
			}
			compared := 0
			for _, key := range model.Signatures() {
				signature, inputs, feeds := st.Must(model.Signature(t.Context(), key)), tenon.Tensors{}, session.Feeds{}
				for _, in := range signature.Inputs() {
					inputs[in.Key] = zerosFor(in.DType, in.Shape)
					if in.Key == "word" {
						inputs[in.Key] = st.Must(tensor.From([]string{"one"}))
					}
					feeds[loaded.Signatures[key].Inputs[in.Key]] = inputs[in.Key]
				}
				var fetches outputs
				for _, out := range signature.Outputs() {
					fetches = append(fetches, loaded.Signatures[key].Outputs[out.Key])
				}
				want, refusal := signature.Run(ctx, inputs) // Zeros don't suit every signature.
				got, err := loaded.Run(ctx, feeds, fetches)
				statustest.Want(t, err, status.CodeOf(refusal))
				for i, value := range got {
					if compared++; value.String() != want[signature.Outputs()[i].Key].String() {
						t.Errorf("%s: got %v, want %v", key, got, want)
					}
				}
			}
			if compared == 0 {
				t.Error("no signature has run")
			}
			statustest.Want(t, loaded.Close(), status.OK)
		})
	}
}

func TestLoadSaysWhatIsNotThere(t *testing.T) {
	for path, tags := range map[string][]string{"stateful": {"train"}, "frozen.pb": nil, "absent": nil} {
		_, err := session.Load(t.Context(), filepath.Join(models, path), tags)
		statustest.Want(t, err, status.NotFound, path)
	}
}
