package tensorio

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

func TestPixelsAreTensorFlows(t *testing.T) {
	goldens, err := filepath.Glob(filepath.Join(fixtures, "*.pixels.npz"))
	if err != nil || len(goldens) == 0 {
		t.Fatal(goldens, err)
	}
	for _, golden := range goldens {
		members, keys, err := openNPZ(fixture(t, filepath.Base(golden)))
		if err != nil {
			t.Fatal(err)
		}
		name := strings.TrimSuffix(filepath.Base(golden), ".pixels.npz")
		for i, member := range members {
			want, err := readMember(member)
			if err != nil {
				t.Fatal(err)
			}
			// The extension is wrong for most, as it often is.
			got, err := (&Reader{Inputs: x(dense.Uint8, open, open, want.Shape()[2])}).Read("a.JPG", fixture(t, name))
			if err != nil || !got["x"].Shape().Equal(want.Shape()) {
				t.Fatalf("%s, %s: got %v, %v, want %v", name, keys[i], got, err, want)
			}
			if !dense.Identical(got["x"], want) {
				t.Errorf("%s, %s: the pixels differ", name, keys[i])
			}
		}
	}
}

func encodePNG(t *testing.T, picture image.Image) string {
	t.Helper()
	var data bytes.Buffer
	if err := png.Encode(&data, picture); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

func TestPictureLayouts(t *testing.T) {
	wide := image.Rect(0, 0, 5, 1)
	grey := encodePNG(t, &image.Gray{Pix: []byte{1, 2, 3, 4, 255}, Stride: 5, Rect: wide})
	colour := encodePNG(t, &image.NRGBA{Pix: bytes.Repeat([]byte{200, 100, 50, 9}, 5), Stride: 20, Rect: wide})
	deep := encodePNG(t, &image.Gray16{Pix: []byte{1, 2}, Stride: 2, Rect: image.Rect(0, 0, 1, 1)})
	checkReadings(t, "a.png", []reading{
		{name: "batch", data: grey, inputs: x(dense.Float32, open, 1, 5, 1),
			want: "x=float32 [1,1,5,1] [[[[1.0],[2.0],[3.0],[4.0],[255.0]]]]"},
		{name: "any", data: grey, inputs: anyX(dense.Uint8), want: "x=uint8 [1,1,5,1] [[[[1],[2],[3],[4],[255]]]]"},
		{name: "no channels", data: grey, inputs: x(dense.Int32, open, 1, 5),
			want: "x=int32 [1,1,5] [[[1,2,3,4,255]]]"},
		{name: "flattened", data: grey, inputs: x(dense.Int32, open, 5), want: "x=int32 [1,5] [[1,2,3,4,255]]"},
		{
			name: "channels first", data: colour, inputs: x(dense.Uint8, open, 3, 1, 5), note: "transparency",
			want: "x=uint8 [1,3,1,5] [[[[200,200,200,200,200]],[[100,100,100,100,100]],[[50,50,50,50,50]]]]",
		},
		{name: "to grey", data: colour, inputs: x(dense.Uint8, 1, 5), want: "x=uint8 [1,5] [[124,124,124,124,124]]",
			note: "to grey"},
		{name: "deep", data: deep, inputs: x(dense.Float32, 1, 1), want: "x=float32 [1,1] [[258.0]]", note: "65535"},
		{name: "narrowed", data: deep, inputs: x(dense.Uint8, 1, 1), want: "x=uint8 [1,1] [[1]]", note: "high 8"},
		{
			name: "bytes", data: grey, inputs: x(dense.String, open),
			want: `x=string [1] [{"b64": "` + base64.StdEncoding.EncodeToString([]byte(grey)) + `"}]`,
		},
		{name: "size", data: grey, inputs: x(dense.Float32, open, 8, 8, 1), fault: "5 wide and 1 high"},
		{name: "signed", data: grey, inputs: anyX(dense.Int8), fault: "255 doesn't fit int8"},
		{name: "scalar", data: grey, inputs: x(dense.Float32), fault: "not the shape of a picture"},
		{name: "cut", data: grey[:len(grey)-20], inputs: anyX(dense.Uint8), fault: "can't be decoded"},
		{name: "page", data: "<!DOCTYPE html>", inputs: anyX(dense.Uint8), fault: `begins with "<!DOCTYPE`},
	})
}
