package main

import "testing"

func TestDTypesAreFoundByBuildingKernels(t *testing.T) {
	for op, want := range map[string]string{
		"Reshape":     "any",
		"Softmax":     "half, float",
		"AvgPool":     "half, float",
		"BitwiseAnd":  "int, uint",
		"RFFT":        "float",
		"StringLower": "see the op's signature",
	} {
		if got := describe(accepted(op)); got != want {
			t.Errorf("%s takes %q, want %q", op, got, want)
		}
	}
}
