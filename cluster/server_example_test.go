package cluster_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tenon-ml/tenon/cluster"
)

func ExampleNewServer() {
	// A deployed task would use cluster.FromEnv, and call server.Wait until it is told to stop.
	config := cluster.Config{Cluster: cluster.Spec{"worker": {"127.0.0.1:0"}}, Job: "worker"}
	server, err := cluster.NewServer(config, cluster.WithFileAccess(os.TempDir()))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.Shutdown(context.Background()))
	// Output: <nil>
}
