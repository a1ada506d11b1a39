package diagram

import (
	"encoding/xml"
	"math/rand/v2"
	"strings"
	"testing"
)

const hostile = "</text><script>&\"\\\x00\xff\n"

func TestSVGHoldsAnyText(t *testing.T) {
	d := Diagram{Title: hostile, Boxes: []Box{{Title: hostile, Detail: hostile, Tooltip: hostile}, {From: []int{0}}}}
	var out strings.Builder
	if err := d.WriteSVG(&out); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Title string   `xml:"text"`
		Texts []string `xml:"g>text"`
		Tips  []string `xml:"g>title"`
	}
	if err := xml.Unmarshal([]byte(out.String()), &got); err != nil {
		t.Fatal(err)
	}
	const want = "</text><script>&\"\\\ufffd\ufffd\ufffd"
	if got.Title != want || got.Texts[0] != want || got.Texts[1] != want || got.Tips[0] != want {
		t.Errorf("got %q, want %q in each", got, want)
	}
}

func TestDOTHoldsAnyText(t *testing.T) {
	var out strings.Builder
	if err := (&Diagram{Boxes: []Box{{Title: hostile}}}).WriteDOT(&out); err != nil {
		t.Fatal(err)
	}
	if want := `label="</text><script>&amp;\"\\` + "\ufffd\ufffd\ufffd" + `\n"`; !strings.Contains(out.String(), want) {
		t.Errorf("want %s in %s", want, out.String())
	}
}

func TestArrowsPointDownAndNothingOverlaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for size := range 60 {
		boxes, widths := make([]Box, size), make([]float64, size)
		for i := range boxes {
			widths[i] = 20 + 200*random.Float64()
			boxes[i].From = random.Perm(i)[:min(i, random.IntN(3))]
		}
		l, err := newLayout(boxes, widths)
		if err != nil {
			t.Fatal(err)
		}
		for i, box := range boxes {
			if got := len(l.trails[i][0].above); got != len(box.From) {
				t.Fatalf("box %d of %d has %d arrows, want %d", i, size, got, len(box.From))
			}
		}
		for _, layer := range l.layers {
			for i, s := range layer {
				if i > 0 && layer[i-1].x+layer[i-1].width/2 >= s.x-s.width/2 {
					t.Fatalf("slots overlap in layer %d of %d boxes", s.layer, size)
				}
				for _, upper := range s.above {
					if upper.layer != s.layer-1 {
						t.Fatalf("an arrow goes from layer %d to %d", upper.layer, s.layer)
					}
				}
			}
		}
	}
}
