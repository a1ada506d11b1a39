// Serve runs the stand-ins on this machine, to try gs:// and s3:// without an account. Each has the bucket "models",
// with a copy of a folder as "model".
//
//	go run -C internal/fakestores ./serve "$PWD/examples/digits/model"
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/tenon-ml/tenon/internal/fakestores"
)

const bucket = "models"

func main() {
	gcsPort := flag.String("gcs", "4443", "the `port` for Cloud Storage")
	s3Port := flag.String("s3", "9000", "the `port` for S3")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("want one folder to put in the stores")
	}
	log.Fatal(serve(os.DirFS(flag.Arg(0)), *gcsPort, *s3Port))
}

func serve(files fs.FS, gcsPort, s3Port string) error {
	gcs, err := fakestores.NewGCS(bucket)
	if err != nil {
		return err
	}
	s3, err := fakestores.NewS3(bucket)
	if err != nil {
		return err
	}
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err == nil {
			attrs := fakestorage.ObjectAttrs{BucketName: bucket, Name: "model/" + name}
			gcs.Server.CreateObject(fakestorage.Object{ObjectAttrs: attrs, Content: data})
			_, err = s3.Backend.PutObject(bucket, attrs.Name, nil, bytes.NewReader(data), int64(len(data)), nil)
		}
		return err
	})
	if err != nil {
		return err
	}
	failed := make(chan error)
	for _, store := range []struct {
		scheme, port string
		handler      http.Handler
	}{{"gs", gcsPort, gcs}, {"s3", s3Port, s3}} {
		listener, err := net.Listen("tcp", "127.0.0.1:"+store.port)
		if err != nil {
			return err
		}
		fmt.Printf("%s://%s/model is at http://%s\n", store.scheme, bucket, listener.Addr())
		go func() { failed <- http.Serve(listener, store.handler) }()
	}
	return <-failed
}
