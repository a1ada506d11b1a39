package dataflow

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// Every signature of a SavedModel is such a call.
func TestAStatefulCallThatNeverWaitsIsOnePlan(t *testing.T) {
	none := []dense.DType{}
	attrs := ops.Attrs{"f": &pb.NameAttrList{Name: "f"}, "Tin": none, "Tout": none}.Encode()
	def := &pb.GraphDef{
		Node:    []*pb.NodeDef{{Name: "call", Op: "StatefulPartitionedCall", Attr: attrs}},
		Library: &pb.FunctionDefLibrary{Function: []*pb.FunctionDef{{Signature: &pb.OpDef{Name: "f"}}}},
	}
	source, err := NewSource(def, nil, Config{})
	if err != nil {
		t.Fatal(err)
	}
	if e, err := source.Compile(t.Context(), Request{Targets: []string{"call"}}); err != nil || !e.IsOnePlan() {
		t.Errorf("it runs on the scheduler, or not at all: %v", err)
	}
}
