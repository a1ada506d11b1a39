package s3_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tenon-ml/tenon/vfs"
	"github.com/tenon-ml/tenon/vfs/s3"
)

func ExampleNew() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "12")
	}))
	defer server.Close()

	client := sdk.New(sdk.Options{BaseEndpoint: &server.URL, UsePathStyle: true})
	if err := vfs.Register("archive", s3.New(s3.WithClient(client))); err != nil {
		fmt.Println(err)
	}
	info, err := vfs.Stat(context.Background(), "archive://models/labels.txt")
	fmt.Println(info.Name, info.Size, err)
	// Output: labels.txt 12 <nil>
}
