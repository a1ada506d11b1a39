package main

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestInspectSummarises(t *testing.T) {
	mustContain(t, succeed(t, "inspect", digits), "written by TensorFlow 2.19.1", "Tags: serve",
		"  input   image          float32  [?,8,8,1]\n", "Conv2D 2", "6 in use, with 3,818 values in 15.3 kB",
		"6 unused", "Tenon has every op")
	mustContain(t, succeed(t, "inspect", digits, "--all"), "(unused)")
	mustContain(t, succeed(t, "inspect", keras), "Signature serve\n", "ops, as in serve\n")
	mustContain(t, succeed(t, "inspect", models+"version1", "--tags", "train", "--all"),
		"Tags: train", "another graph has --tags serve\n", "(optional)", "words.txt", "[3,2]")
	mustContain(t, succeed(t, "inspect", models+"frozen.pb"), "GraphDef", "Placeholders and likely outputs")
	fail(t, exitFailure, []string{"inspect", keras, "-s", "other"}, "NOT_FOUND", `"serve"`)
	fail(t, exitFailure, []string{"inspect", models + "foreign/net.keras"}, "export")
}

func TestInspectListsMissingOps(t *testing.T) {
	model := graph(t, node("pieces", "SentencepieceOp", "a"), node("own", "OurOwn", "pieces"),
		node("y", "AddV2", "own", "b"))
	mustContain(t, succeed(t, "inspect", model), "Tenon lacks 2 ops",
		"SentencepieceOp (from the add-on TensorFlow Text)")
	var got summary
	if err := json.Unmarshal([]byte(succeed(t, "inspect", model, "--json")), &got); err != nil {
		t.Fatal(err)
	}
	signature := got.Signatures[0]
	if !slices.Equal(signature.MissingOps, []string{"OurOwn", "SentencepieceOp"}) || len(got.MissingOps) != 2 ||
		signature.Ops["AddV2"] != 1 || !slices.Equal(signature.Inputs[0].Shape, shapeOrNull{-1}) {
		t.Errorf("got %+v", got)
	}
}

func TestInspectDescribesAModelWithoutItsVariables(t *testing.T) {
	model := filepath.Dir(write(t, "saved_model.pb", read(t, keras, "saved_model.pb")))
	mustContain(t, succeed(t, "inspect", model), "Signature serve\n", "Faults\n  NOT_FOUND", "variables.index")
}

func TestInspectDraws(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "inspect", digits, "--graph", filepath.Join(dir, "g.svg"))
	picture := read(t, dir, "g.svg")
	mustContain(t, picture, ">image<", ">Softmax<", ">float32 [?,10]<")
	if strings.Count(picture, ">Conv2D<") != 2 || strings.Contains(picture, "ReadVariableOp") {
		t.Errorf("want two convolutions and no weights in %s", picture)
	}
	succeed(t, "inspect", graph(t, node("own", "OurOwn", "a"), node("y", "AddV2", "own", "b")),
		"--graph", filepath.Join(dir, "g.dot"))
	mustContain(t, read(t, dir, "g.dot"), `n2 [label="OurOwn (missing)\nown"`, "n0 -> n2", "n2 -> n3", "n1 -> n3",
		"n3 -> n4")
	absent := filepath.Join(dir, "absent", "g.svg")
	fail(t, exitFailure, []string{"inspect", digits, "--graph", absent}, "NOT_FOUND", absent)
}
