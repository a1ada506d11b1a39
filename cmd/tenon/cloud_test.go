package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/objects/objectstest"
	"github.com/tenon-ml/tenon/vfs/gcs"
	"github.com/tenon-ml/tenon/vfs/s3"
)

func TestMain(m *testing.M) { os.Exit(objectstest.Run(m)) }

func TestTheCommandKnowsTheCloudSchemes(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	forgetClients := func() { // A client reads the environment once.
		gcs.Configure()
		s3.Configure()
	}
	forgetClients()
	defer forgetClients()
	for _, url := range []string{"gs://models/digits", "s3://models/digits"} {
		var said strings.Builder
		code := execute(t.Context(), []string{"inspect", url}, nil, &said, &said)
		if code != exitFailure || !strings.Contains(said.String(), "PERMISSION_DENIED") {
			t.Errorf("%s gave %d and %s", url, code, &said)
		}
	}
}
