package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon"
)

func TestTheSavedModelHasLearnt(t *testing.T) {
	var out strings.Builder
	dir := t.TempDir()
	if err := run(t.Context(), "../digits/model", dir, &out); err != nil {
		t.Fatal(err)
	}
	saved, err := tenon.Load(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := report(t.Context(), &out, "saved", saved); err != nil {
		t.Fatal(err)
	}
	var before, after, loaded int
	const form = "before: right on %d of 200\nafter: right on %d of 200\nsaved: right on %d of 200\n"
	if _, err := fmt.Sscanf(out.String(), form, &before, &after, &loaded); err != nil ||
		before > 60 || after < 190 || loaded != after {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
