package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/status"
)

func addIdentities(t table) {
	t.add(`Identity IdentityN Snapshot EnsureShape PlaceholderWithDefault DeepCopy ReadVariableOp Print
		DebugGradientIdentity _EagerConst`,
		func(c *Call) []*eager.Handle { return c.Up })
	t.add("StopGradient ZerosLike OnesLike", none)
	t.add("PreventGradient", func(c *Call) []*eager.Handle {
		return []*eager.Handle{eager.Poison(status.Errorf(status.NotFound,
			"the gradient is prevented here: %s", c.Node.String("message")))}
	})
}
