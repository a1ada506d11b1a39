package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-ml/tenon/cluster"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
)

func ExampleConnect() {
	// The worker is usually another process: tenon worker, or a tf.distribute.Server.
	server, err := cluster.NewServer(cluster.Config{Cluster: cluster.Spec{"worker": {"127.0.0.1:0"}}, Job: "worker"})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close() //nolint:errcheck // The work is done.

	ctx, c := context.Background(), eager.NewContext(eager.Config{})
	client, err := cluster.Connect(ctx, c, cluster.Config{Cluster: cluster.Spec{"worker": {server.Addr()}}})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close() //nolint:errcheck // The work is done.

	there := c.NewScope(ctx).On("/job:worker/task:0")
	weights := eager.NewVariable(there, "weights", []float32{1, 2, 3})
	total := op.Sum(there, op.Square(there, weights))
	fmt.Println(total.Device())
	fmt.Println(eager.Item[float32](total))
	// Output:
	// /job:worker/replica:0/task:0/device:CPU:0
	// 14 <nil>
}
