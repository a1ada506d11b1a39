package apidef_test

import (
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/apidef"
	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/pb/capipb"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestChangesAreLaidOverTheSignature(t *testing.T) {
	op, _ := catalog.Lookup("Sub")
	m := apidef.NewMap([]*pb.OpDef{op})
	for _, step := range []struct {
		text string
		code status.Code
	}{
		{"op {\n graph_op_name: 'Sub'\n description: <<END\nTakes \"`y`\"\nfrom: <<x\\\nEND\n}", status.OK},
		{`op { graph_op_name: "Sub" visibility: HIDDEN endpoint { name: "minus" } arg_order: ["y", "x"]
			in_arg { name: "y" rename_to: "less" } attr { name: "T" default_value { type: DT_FLOAT } }
			description_prefix: "A" description_suffix: "Z" } op { graph_op_name: "Other" }`, status.OK},
		{`op { graph_op_name: "Sub" summary: "Lost." out_arg { name: "x" } }`, status.FailedPrecondition},
		{`op { graph_op_name: "Sub" arg_order: ["x", "x"] }`, status.FailedPrecondition},
		{"op {\n summary: <<END\nwithout an end\n}", status.InvalidArgument},
	} {
		statustest.Want(t, m.Put(step.text), step.code)
	}
	var want capipb.ApiDef
	statustest.Want(t, prototext.Unmarshal([]byte(`graph_op_name: "Sub" visibility: HIDDEN endpoint { name: "minus" }
		in_arg { name: "x" rename_to: "x" } in_arg { name: "y" rename_to: "less" } out_arg { name: "z" rename_to: "z" }
		arg_order: ["y", "x"] attr { name: "T" rename_to: "T" default_value { type: DT_FLOAT } }
		description: 'A\nTakes "\x60less\x60"\nfrom: <<x\\\nZ'`), &want), status.OK)
	if got, err := m.Get("Sub"); !proto.Equal(got, &want) {
		t.Errorf("got %v and %v", got, err)
	}
	_, err := m.Get("Other")
	statustest.Want(t, err, status.NotFound, "Other")
	statustest.Want(t, m.Put(""), status.FailedPrecondition)
}
