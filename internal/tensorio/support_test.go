package tensorio

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

const (
	fixtures = "../../testdata/tensorio"
	open     = dense.Unknown
)

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(fixtures, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func input(key string, dtype dense.DType, shape ...int) Input {
	return Input{Key: key, DType: dtype, Shape: shape}
}

// x is a model whose only input is "x".
func x(dtype dense.DType, shape ...int) []Input { return []Input{input("x", dtype, shape...)} }

func anyX(dtype dense.DType) []Input { return x(dtype, dense.AnyShape()...) }

// show gives such as "x=float32 [1,2] [[1.0,2.0]]", without the white space of JSON's layout.
func show(t *testing.T, tensors Tensors) string {
	t.Helper()
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(tensors)) {
		var text strings.Builder
		if err := WriteJSON(&text, tensors[key]); err != nil {
			t.Fatal(err)
		}
		values := strings.NewReplacer(",\n  ", ",", "\n  ", "", "\n", "", ", ", ",").Replace(text.String())
		parts = append(parts, key+"="+tensors[key].String()+" "+values)
	}
	return strings.Join(parts, "; ")
}

// reading is a file, and what reading it must give: want as show has it, or an error that contains fault.
type reading struct {
	name, data  string
	inputs      []Input
	want, fault string
	note        string // A part of the notes. Empty if there must be none.
}

func checkReadings(t *testing.T, file string, readings []reading) {
	t.Helper()
	for _, c := range readings {
		t.Run(c.name, func(t *testing.T) {
			var notes []string
			reader := Reader{Inputs: c.inputs, Note: func(note string) { notes = append(notes, note) }}
			tensors, err := reader.Read(file, []byte(c.data))
			if c.fault != "" {
				if err == nil {
					t.Fatalf("got %s, want an error with %q", show(t, tensors), c.fault)
				}
				if !strings.Contains(err.Error(), c.fault) || status.CodeOf(err) == status.Unknown {
					t.Fatalf("got the error %q, want a coded one with %q", err, c.fault)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if got := show(t, tensors); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if got := strings.Join(notes, "\n"); !strings.Contains(got, c.note) || c.note == "" && got != "" {
				t.Errorf("got the notes %q, want %q", got, c.note)
			}
		})
	}
}
