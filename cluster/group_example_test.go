package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-ml/tenon/cluster"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
)

// Each process that TF_CONFIG lists fits y = w·x to data of its own. Without TF_CONFIG there is just one.
func ExampleJoinGroup() {
	ctx := context.Background()
	group, err := cluster.JoinGroup(ctx, cluster.GroupOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer group.Close() //nolint:errcheck // The work is done.

	s := group.NewScope(ctx)
	w := eager.NewVariable(s, "w", 0.0)
	sgd := optim.NewSGD(s, []*eager.Variable{w}, 0.1)
	step := eager.Trace(func(s *eager.Scope, batch []*eager.Handle) []*eager.Handle {
		recording, tape := grad.Record(s)
		loss := nn.MeanSquaredError(recording, op.Mul(recording, w, batch[0]), batch[1])
		gradients, err := tape.Gradient(loss, w)
		if err != nil {
			return []*eager.Handle{eager.Poison(err)}
		}
		sgd.Apply(s, group.Mean(s, gradients...))
		return nil
	})
	x := 1 + float32(group.Rank())/float32(group.Size())
	for range 100 {
		if _, err := step.Call(s, []float32{x}, []float32{3 * x}); err != nil {
			log.Print(err)
			return
		}
	}
	fitted, err := eager.Item[float32](w.Read(s))
	fmt.Printf("%.2f %v\n", fitted, err)
	// Output: 3.00 <nil>
}
