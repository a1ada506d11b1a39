package gcs_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/tenon-ml/tenon/vfs"
	"github.com/tenon-ml/tenon/vfs/gcs"
)

func ExampleConfigure() {
	emulator := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"name": "labels.txt", "size": "12"}`)
	}))
	defer emulator.Close()

	gcs.Configure(gcs.WithEndpoint(emulator.URL), gcs.WithoutCredentials())
	info, err := vfs.Stat(context.Background(), "gs://models/labels.txt")
	fmt.Println(info.Name, info.Size, err)
	// Output: labels.txt 12 <nil>
}
