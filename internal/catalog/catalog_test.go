package catalog

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

func TestEveryOpEqualsTensorFlows(t *testing.T) {
	names := Names()
	if !slices.IsSorted(names) {
		t.Fatal("the table is not sorted")
	}
	var all pb.OpList
	for _, name := range names {
		op, ok := Lookup(name)
		if !ok {
			t.Fatalf("%s is listed but not found", name)
		}
		all.Op = append(all.Op, op)
	}
	serialized, err := proto.MarshalOptions{Deterministic: true}.Marshal(&all)
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile("ops.sha256")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(serialized)); got != strings.TrimSpace(string(want)) {
		t.Errorf("the parsed signatures have the digest %s, and TensorFlow's have %s", got, want)
	}
}

func TestLookupOfUnknownNames(t *testing.T) {
	for _, name := range []string{"", "0", "Ad", "Add ", "Add |", "MatMu", "zzz"} {
		if op, ok := Lookup(name); ok {
			t.Errorf("Lookup(%q) found %s", name, op.GetName())
		}
	}
}

func TestSpecImpliesMinimumsAndState(t *testing.T) {
	got, err := Spec{
		Name:    "Custom",
		Inputs:  []string{"items:Ref( N*float32 )", "handle: resource"},
		Outputs: []string{"out: L"},
		Attrs:   []string{"N: int", "L: list({quantizedtype, bool,})", `mode: {"a\n", 'b'}='b'`},
	}.Parse()
	if err != nil {
		t.Fatal(err)
	}
	want := new(pb.OpDef)
	if err := prototext.Unmarshal([]byte(`name: "Custom" is_stateful: true
		input_arg {name: "items" type: DT_FLOAT number_attr: "N" is_ref: true}
		input_arg {name: "handle" type: DT_RESOURCE}
		output_arg {name: "out" type_list_attr: "L"}
		attr {name: "N" type: "int" has_minimum: true minimum: 1}
		attr {name: "L" type: "list(type)" has_minimum: true minimum: 1
			allowed_values {list {type: [DT_QINT8, DT_QUINT8, DT_QINT32, DT_QINT16, DT_QUINT16, DT_BOOL]}}}
		attr {name: "mode" type: "string" default_value {s: "b"} allowed_values {list {s: ["a\n", "b"]}}}`,
	), want); err != nil {
		t.Fatal(err)
	}
	if !proto.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestMalformedSpecs(t *testing.T) {
	var specs []Spec
	for _, attr := range []string{
		"", "a", ": int", "a: integer", "a: list(int", "a: {}", "a: {'x', float}", "a: {float, 'x'}", "a: {'x",
		"a: float >= 1", "a: int >= x", "a: int = 'x'", "a: int int", "N: bool",
	} {
		specs = append(specs, Spec{Attrs: []string{"N: int", attr}})
	}
	for _, arg := range []string{"x", "x: U", "x: N", "x: T * T", "x: N * L", "x: Ref(T", "x: T T"} {
		specs = append(specs, Spec{Attrs: []string{"N: int", "T: type", "L: list(type)"}, Inputs: []string{arg}})
	}
	for _, spec := range specs {
		if _, err := spec.Parse(); status.CodeOf(err) != status.InvalidArgument {
			t.Errorf("%q: got %v, want INVALID_ARGUMENT", spec, err)
		}
	}
}
