package fakestores

import (
	"slices"
	"testing"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
	"github.com/tenon-ml/tenon/vfs"
	"github.com/tenon-ml/tenon/vfs/gcs"
	"github.com/tenon-ml/tenon/vfs/s3"
)

// train is a program's whole run: it resumes from any checkpoint in a folder, takes some steps, and saves both
// a checkpoint and a model.
func train(t *testing.T, folder string, steps int) []float32 {
	s := eager.NewScope(t.Context())
	x := eager.NewVariable(s, "x", []float32{0, 1, 2})
	adam := optim.NewAdam(s, []*eager.Variable{x}, 0.1)
	prefix, state := vfs.Join(folder, "checkpoint"), adam.Variables()
	state["x"] = x
	if err := checkpoint.Restore(t.Context(), prefix, state); status.CodeOf(err) != status.NotFound {
		ok(t, err)
	}
	for range steps {
		adam.Minimize(s, func(s *eager.Scope) *eager.Handle { return op.Sum(s, op.Square(s, op.Sub(s, x, 3))) })
	}
	ok(t, s.Err())
	ok(t, checkpoint.Save(t.Context(), prefix, state))
	ok(t, tenon.Save(t.Context(), vfs.Join(folder, "model/1"), tenon.Endpoint{
		Outputs: []string{"x"},
		Body:    func(s *eager.Scope, _ []*eager.Handle) []*eager.Handle { return []*eager.Handle{x.Read(s)} },
	}))
	model, err := tenon.Load(t.Context(), vfs.Join(folder, "model"))
	ok(t, err)
	return sure(tensor.Data[float32](sure(model.Run(t.Context(), nil))["x"]))
}

func TestTrainingResumesFromAStore(t *testing.T) {
	google, amazon := newGCS(t), newS3(t)
	gcs.Configure(gcs.WithEndpoint(google.url), gcs.WithoutCredentials())
	s3.Configure(s3.WithEndpoint(amazon.url), s3.WithoutCredentials())
	harass(t, google)
	harass(t, amazon)
	want := train(t, t.TempDir(), 8)
	for _, folder := range []string{"gs://bucket/run 1", "s3://bucket/run 1"} {
		halfway := train(t, folder, 4)
		if got := train(t, folder, 4); !slices.Equal(got, want) || slices.Equal(halfway, want) {
			t.Errorf("%s: got %v and then %v, want %v in the end", folder, halfway, got, want)
		}
	}
}

func TestTheUsualVariablesNameTheServers(t *testing.T) {
	google, amazon := newGCS(t), newS3(t)
	t.Setenv("STORAGE_EMULATOR_HOST", google.url)
	t.Setenv("AWS_ENDPOINT_URL_S3", amazon.url)
	gcs.Configure()
	s3.Configure()
	ok(t, vfs.WriteFile(t.Context(), "gs://bucket/a", []byte(t.Name())))
	ok(t, vfs.Rename(t.Context(), "gs://bucket/a", "s3://bucket/b"))
	if amazon.holds(t, "b", []byte(t.Name())); namesIn(t, google.root) != "" {
		t.Error("the source is left")
	}
}
