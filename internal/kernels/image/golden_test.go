package image

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/array"
	"github.com/tenon-ml/tenon/internal/kernels/conv"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

// recorded is a tensor as tools/fixtures/images.py writes it.
type recorded struct {
	DType  dense.DType
	Shape  dense.Shape
	File   string // Holds a scalar string.
	Length int    // If not 0, where the file is cut.
	Data   []byte
	Digest string // Stands in for Data.
}

type golden struct {
	Op      string
	Attrs   ops.Attrs
	In, Out []recorded
	Code    status.Code
}

func (r recorded) tensor(t *testing.T, files fs.FS) *dense.Tensor {
	t.Helper()
	if r.DType == dense.String {
		data, err := fs.ReadFile(files, r.File)
		if err != nil {
			t.Fatal(err)
		}
		if r.Length > 0 {
			data = data[:r.Length]
		}
		return dense.Scalar(string(data))
	}
	x, err := dense.New(r.DType, r.Shape)
	if err != nil {
		t.Fatal(err)
	}
	copy(x.Bytes(), r.Data)
	return x
}

// typed undoes JSON's merging of the kinds of numbers.
func (g golden) typed() ops.Attrs {
	attrs := ops.Attrs{}
	for name, value := range g.Attrs {
		switch x, isNumber := value.(float64); {
		case name == "strides":
			var strides []int
			for _, stride := range value.([]any) {
				strides = append(strides, int(stride.(float64)))
			}
			attrs[name] = strides
		case !isNumber || x != float64(int(x)):
			attrs[name] = value
		case name == "dtype":
			attrs[name] = dense.DType(x)
		default:
			attrs[name] = int(x)
		}
	}
	return attrs
}

func (g golden) check(t *testing.T, files fs.FS) {
	h := opstest.New(t, Register, array.Register, conv.Register)
	var in []*dense.Tensor
	for _, r := range g.In {
		in = append(in, r.tensor(t, files))
	}
	if g.Code != status.OK {
		h.Fails(g.Code, g.Op, g.typed(), in...)
		return
	}
	for i, got := range h.Run(g.Op, g.typed(), in...) {
		want := g.Out[i]
		if want.Digest == "" {
			opstest.Close(t, got, want.tensor(t, files), 2e-5)
			continue
		}
		var data []byte
		if got.DType() == dense.String {
			data = contents(got)
		} else {
			data = got.Bytes()
		}
		digest := fmt.Sprintf("%.8x", sha256.Sum256(data))
		if got.DType() != want.DType || !got.Shape().Equal(want.Shape) || digest != want.Digest {
			t.Errorf("got %v with digest %s, want %v %v with %s", got, digest, want.DType, want.Shape, want.Digest)
		}
	}
}

func TestResultsAreTensorFlows(t *testing.T) {
	files, err := zip.OpenReader("../../../testdata/images/cases.zip")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = files.Close() })
	text, err := fs.ReadFile(files, "cases.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []golden
	if err := json.Unmarshal(text, &cases); err != nil || len(cases) == 0 {
		t.Fatal(len(cases), err)
	}
	for _, g := range cases {
		name := fmt.Sprint(g.Op, "/", g.In[0].File, g.In[0].Shape, g.In[0].Length, g.Attrs)
		t.Run(name, func(t *testing.T) { g.check(t, files) })
	}
}
