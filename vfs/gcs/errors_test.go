package gcs

import (
	"testing"

	"cloud.google.com/go/storage"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/tenon-ml/tenon/internal/objects"
)

func TestRetriesTheStatusesThatTheSDKWould(t *testing.T) {
	for code := codes.Canceled; code <= codes.Unauthenticated; code++ {
		err := grpcstatus.Error(code, "refused")
		want := storage.ShouldRetry(err) || code == codes.DataLoss
		if got := explain(err); objects.Transient(got) != want {
			t.Errorf("%v gives %v; want a retry: %v", code, got, want)
		}
	}
}
