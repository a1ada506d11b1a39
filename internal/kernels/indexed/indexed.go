// Package indexed holds the ops that move elements to or from the places that a tensor of indices names: gathers,
// scatters, one-hot codes, partitions and stitches.
//
// Each first turns its indices into checked positions, so the loops that move data know of no index type.
package indexed

import "github.com/tenon-ml/tenon/internal/ops"

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("Gather GatherV2", gather)
	r.Add("GatherNd", gatherNd)
	r.Add("ScatterNd", scatterNd)
	r.Add("TensorScatterUpdate", tensorScatter(Assign))
	r.Add("TensorScatterAdd ScatterNdNonAliasingAdd", tensorScatter(Add))
	r.Add("TensorScatterSub", tensorScatter(Sub))
	r.Add("TensorScatterMin", tensorScatter(Min))
	r.Add("TensorScatterMax", tensorScatter(Max))
	r.Add("OneHot", oneHot)
	r.Add("InplaceUpdate", updateRows(Assign))
	r.Add("InplaceAdd", updateRows(Add))
	r.Add("InplaceSub", updateRows(Sub))
	r.Add("DynamicPartition", partition)
	r.Add("DynamicStitch ParallelDynamicStitch", stitch)
	r.Add("UnravelIndex", unravel)
}
