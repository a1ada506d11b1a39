package savedmodel

import (
	"maps"
	"slices"
	"testing"
)

func TestInputsAreNamedAndOrderedAsInPython(t *testing.T) {
	want := map[string]string{
		"a.b": "a_b_", "a_b": "a_b", "a.z": "a_z", "_x": "arg__x", "1": "arg_1", "arg0": "arg0", "größe": "größe",
		"class": "class__", "class_": "class_", "self": "self_", "x²": "x_",
	}
	keys := slices.Sorted(maps.Keys(want))
	if got := pythonNames(keys); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	order := []string{"a_b", "a.b", "a.z", "arg0", "1", "_x", "class_", "class", "größe", "self", "x²"}
	if got := InputOrder(keys); !slices.Equal(got, order) {
		t.Errorf("got %q", got)
	}
}
