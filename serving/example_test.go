package serving_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-ml/tenon/serving"
)

func Example() {
	base, err := os.MkdirTemp("", "models")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(base) //nolint:errcheck // It is temporary.
	if err := os.CopyFS(filepath.Join(base, "1"), os.DirFS("../testdata/savedmodels/keras3_exported")); err != nil {
		log.Fatal(err)
	}

	server := serving.New(serving.WithBatching(serving.Batching{MaxRows: 32}))
	defer server.Close() //nolint:errcheck // The work is done.
	if err := server.Configure(context.Background(), serving.Model{Name: "dense", BasePath: base}); err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/v1/", server)
	site := httptest.NewServer(mux)
	defer site.Close()

	response, err := site.Client().Post(site.URL+"/v1/models/dense:predict", "application/json",
		strings.NewReader(`{"instances": [[1, 2]]}`))
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	reply, _ := io.ReadAll(response.Body)
	fmt.Printf("%s", reply)
	// Output: {"predictions": [[34.0, 34.0]]}
}
