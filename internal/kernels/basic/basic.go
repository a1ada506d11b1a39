// Package basic holds the ops that compute nothing: constants, identities and shapes.
package basic

import "github.com/tenon-ml/tenon/internal/ops"

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("Const HostConst", constant)
	r.Add("NoOp", noOp)
	r.Add("Identity StopGradient PreventGradient Snapshot PlaceholderWithDefault GuaranteeConst DeepCopy "+
		"DebugGradientIdentity LoopCond Copy CopyHost _EagerConst", identity)
	r.Add("IdentityN", identityN)
	r.Add("_ListToArray _ArrayToList", regroup)
	r.Add("ToBool", toBool)
	r.Add("DeviceIndex", deviceIndex)
	r.Add("EnsureShape", ensureShape)
	r.Add("Reshape", reshape)
	r.Add("Shape ShapeN", shapeOf)
	r.Add("Size", size)
	r.Add("Rank", rank)
	r.Add("Fill", fill)
}
