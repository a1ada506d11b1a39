package ir

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/pb"
)

// So many edges or attributes, or bytes of a name, cost as much as a node, and count as one.
const edgesPerNode, bytesPerNode = 16, 1024

// guardsPerLevel is how many nested conditions of TensorFlow 1 count as one level of depth. They are walked, and
// never recursed on.
const guardsPerLevel = 16

// count adds to the size of the graph so far, and checks that the import may go on.
func (im *importer) count(nodes int) error {
	if err := Stopped(im.ctx); err != nil {
		return err
	}
	const between = 1 << 15 // So many nodes take about 64 MiB.
	if im.visited += nodes; im.visited > im.weighed+between {
		im.weighed = im.visited
		if err := limits.CheckHeap("the graph", 64<<20); err != nil {
			return err
		}
	}
	return im.Limits.CheckNodes(im.visited)
}

// weight returns what a node counts as, besides the one that its body has counted.
func (s *scope) weight(def *pb.NodeDef, st *state) int {
	edges := len(def.GetInput()) + len(def.GetAttr())
	if st.op != nil {
		edges += len(st.op.In) + len(st.op.Out)
		if def.GetOp() == "_SwitchN" { // Each branch becomes a node.
			edges += edgesPerNode * len(st.op.Out)
		}
	}
	return edges/edgesPerNode + (len(s.prefix)+len(def.GetName()))/bytesPerNode
}

// inlinedSize returns the nodes that a call of a function brings, without inlining it, so that a tree of calls that
// grows exponentially is refused at once. It leaves out what is nested too deeply, which the import refuses anyway.
func (im *importer) inlinedSize(b *body, depth int) int {
	if b.inlined > 0 || im.Limits.CheckDepth(depth) != nil || im.ctx.Err() != nil {
		return b.inlined
	}
	size := 1 + len(b.nodes)
	b.inlined = size // A recursive call finds this.
	add := func(callee *body) {
		if callee != nil {
			size = dense.AddSizes(size, im.inlinedSize(callee, depth+1))
		}
	}
	named := func(f *pb.NameAttrList) {
		if f != nil {
			callee, _ := im.function(f.GetName()) // The import reports a fault, if it needs the function.
			add(callee)
		}
	}
	for _, def := range b.nodes {
		signature, callee, _ := im.signature(def.GetOp())
		add(callee)
		for _, attr := range signature.GetAttr() {
			if kind := attr.GetType(); kind == "func" || kind == "list(func)" {
				value := def.GetAttr()[attr.GetName()]
				named(value.GetFunc())
				for _, f := range value.GetList().GetFunc() {
					named(f)
				}
			}
		}
	}
	if b.inlined = size; im.ctx.Err() != nil {
		b.inlined = 0 // Some callees were left out.
	}
	return size
}
