package snippets

// others are the packages, besides Tenon's, that snippets use without importing them.
var others = map[string]string{
	"context": "context", "fmt": "fmt", "fs": "io/fs", "http": "net/http", "log": "log", "maps": "maps",
	"slog": "log/slog", "time": "time",

	"grpc":       "google.golang.org/grpc",
	"promclient": "github.com/prometheus/client_golang/prometheus",
	"storage":    "cloud.google.com/go/storage",
	"trace":      "go.opentelemetry.io/otel/trace",
}

// given declares the variables that each page's snippets take for granted, besides ctx and err.
var given = map[string]string{
	"README.md":     "pixels []float32",
	"docs/c-api.md": "h *eager.Handle; deleter func()",
	"docs/collectives.md": `state map[string]*eager.Variable; adam *optim.Optimizer; gradients, sums, x []*eager.Handle
		groupKey, instanceKey int32`,
	"docs/devices.md": "firstHalf, secondHalf *eager.Handle; groupKey, instanceKey int32",
	"docs/graphs.md":  "input, images *tensor.Tensor; a, b, loss, handle graph.Output; check *graph.Node",
	"docs/models.md":  "features *tensor.Tensor",
	"docs/monitoring.md": `start time.Time; model *tenon.Model; inputs tenon.Tensors; registry *promclient.Registry
		provider trace.TracerProvider`,
	"docs/saving.md": `s *eager.Scope; model *tenon.Model; signature *tenon.Signature; images, labels, x *eager.Handle
		weights *nn.Weights; layers nn.Layer`,
	"docs/serving.md":  "logger *slog.Logger; provider trace.TracerProvider; mux *http.ServeMux; grpcServer *grpc.Server",
	"docs/storage.md":  "endpoint tenon.Endpoint; visit fs.WalkDirFunc; client *storage.Client",
	"docs/training.md": "y, images, labels *eager.Handle; seed int64",
}
