package savedmodel

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// countLoops gives each loop of a trace the two first variables that Python's gradient of a loop takes for granted:
// a count of the passes, and a limit on them, here none.
func countLoops(library []*pb.FunctionDef) {
	named := map[string]*pb.FunctionDef{}
	for _, f := range library {
		named[f.GetSignature().GetName()] = f
	}
	for _, f := range library {
		loops := map[string]bool{}
		for _, node := range f.GetNodeDef() {
			if op := node.GetOp(); op == "While" || op == "StatelessWhile" {
				loops[node.GetName()] = true
				callee := func(attr string) *pb.FunctionDef { return named[node.GetAttr()[attr].GetFunc().GetName()] }
				countLoop(f, node, callee("cond"), callee("body"))
			}
		}
		for _, node := range f.GetNodeDef() { // Results are read through nodes too.
			for i, input := range node.GetInput() {
				if loop, index, ok := strings.Cut(input, ":output:"); ok && loops[loop] {
					at, _ := strconv.Atoi(index) // The tracer wrote it.
					node.Input[i] = fmt.Sprintf("%s:output:%d", loop, at+2)
				}
			}
		}
	}
}

func countLoop(in *pb.FunctionDef, loop *pb.NodeDef, cond, body *pb.FunctionDef) {
	add := func(f *pb.FunctionDef, name, op string, attrs ops.Attrs, inputs ...string) string {
		f.NodeDef = append(f.NodeDef, &pb.NodeDef{Name: name, Op: op, Attr: attrs.Encode(), Input: inputs})
		return name + ":output:0"
	}
	number := func(f *pb.FunctionDef, name string, value int32) string {
		return add(f, name, "Const", constantAttrs(dense.Scalar(value)))
	}
	pair := func(first, second string) []*pb.OpDef_ArgDef {
		return []*pb.OpDef_ArgDef{{Name: first, Type: pb.DataType_DT_INT32}, {Name: second, Type: pb.DataType_DT_INT32}}
	}
	loop.Input = slices.Insert(loop.Input, 0,
		number(in, loop.GetName()+"_count", 0), number(in, loop.GetName()+"_limit", -1))
	dtypes, shapes := loop.GetAttr()["T"].GetList(), loop.GetAttr()["output_shapes"].GetList()
	dtypes.Type = slices.Insert(dtypes.Type, 0, pb.DataType_DT_INT32, pb.DataType_DT_INT32)
	shapes.Shape = slices.Insert(shapes.Shape, 0, new(pb.TensorShapeProto), new(pb.TensorShapeProto))
	for _, f := range []*pb.FunctionDef{cond, body} {
		f.Signature.InputArg = slices.Concat(pair("count", "limit"), f.Signature.InputArg)
	}
	body.Signature.OutputArg = slices.Concat(pair("next_count", "next_limit"), body.Signature.OutputArg)
	int32s := ops.Attrs{"T": dense.Int32}
	add(body, "count_sum", "AddV2", int32s, "count", number(body, "count_step", 1))
	body.Ret["next_count"] = add(body, "count_value", "Identity", int32s, "count_sum:z:0")
	body.Ret["next_limit"] = add(body, "limit_value", "Identity", int32s, "limit")
}
