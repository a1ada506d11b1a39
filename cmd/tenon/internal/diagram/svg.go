package diagram

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"math"
)

const (
	margin      = 20.0
	headroom    = 52.0
	boxHeight   = 38.0
	layerHeight = 66.0
	// The font is monospaced, so that widths are known without measuring.
	titleAdvance, detailAdvance = 7.3, 6.1
	mostLetters                 = 44
)

const svgHead = `<svg xmlns="http://www.w3.org/2000/svg" width="%.0[1]f" height="%.0[2]f"
 viewBox="%.0[3]f 0 %.0[1]f %.0[2]f" font-family="monospace" text-anchor="middle">
<defs><marker id="tip" markerWidth="7" markerHeight="6" refX="6" refY="3" orient="auto">
<path d="M0 0L7 3L0 6z" fill="#667"/></marker></defs>
<rect x="%.0[3]f" width="%.0[1]f" height="%.0[2]f" fill="white"/>
<text x="%.0[4]f" y="30" font-size="12" font-weight="bold" text-anchor="start">%[5]s</text>
`

// WriteSVG lays d out from top to bottom, and draws it.
func (d *Diagram) WriteSVG(w io.Writer) error {
	widths := make([]float64, len(d.Boxes))
	for i, box := range d.Boxes {
		widths[i] = max(titleAdvance*cells(shorten(box.Title)), detailAdvance*cells(shorten(box.Detail))) + margin
	}
	l, err := newLayout(d.Boxes, widths)
	if err != nil {
		return err
	}
	left, right := l.extent()
	width := max(right-left, titleAdvance*cells(d.Title)) + 2*margin
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, svgHead, width, top(len(l.layers)), left-margin, left, escapeXML(d.Title))
	fmt.Fprint(out, `<g fill="none" stroke="#667">`+"\n")
	for _, layer := range l.layers {
		for _, s := range layer {
			drawArrows(out, s)
		}
	}
	fmt.Fprint(out, "</g>\n")
	for i, box := range d.Boxes {
		drawBox(out, box, l.trails[i][0])
	}
	fmt.Fprint(out, "</svg>\n")
	return out.Flush()
}

func (l *layout) extent() (left, right float64) {
	if len(l.layers) == 0 {
		return 0, 0
	}
	left, right = math.Inf(1), math.Inf(-1)
	for _, layer := range l.layers {
		for _, s := range layer {
			left, right = min(left, s.x-s.width/2), max(right, s.x+s.width/2)
		}
	}
	return left, right
}

func top(layer int) float64 { return headroom + float64(layer)*layerHeight }

func drawArrows(out io.Writer, to *slot) {
	y, bend := top(to.layer), (layerHeight-boxHeight)/2
	for _, from := range to.above {
		reach := to.width / 4 // Arrows spread along the top of a box.
		x := to.x + max(-reach, min(reach, (from.x-to.x)/4))
		fmt.Fprintf(out, `<path d="M%.1f %.0fC%.1f %.0f %.1f %.0f %.1f %.0f`,
			from.x, y-2*bend, from.x, y-bend, x, y-bend, x, y)
		if to.width == 0 {
			fmt.Fprintf(out, "v%.0f\"/>\n", boxHeight)
		} else {
			fmt.Fprint(out, `" marker-end="url(#tip)"/>`+"\n")
		}
	}
}

func drawBox(out io.Writer, box Box, s *slot) {
	y := top(s.layer)
	fmt.Fprintf(out, `<g><title>%s</title><rect x="%.1f" y="%.0f" width="%.1f" height="%.0f" rx="5" `,
		escapeXML(box.Tooltip), s.x-s.width/2, y, s.width, boxHeight)
	fmt.Fprintf(out, `fill="%s" stroke="#667"/>`, box.Role.colour())
	fmt.Fprintf(out, `<text x="%.1f" y="%.0f" font-size="12" font-weight="bold">%s</text>`,
		s.x, y+16, escapeXML(shorten(box.Title)))
	fmt.Fprintf(out, `<text x="%.1f" y="%.0f" font-size="10" fill="#445">%s</text></g>`+"\n",
		s.x, y+30, escapeXML(shorten(box.Detail)))
}

func escapeXML(text string) string { return html.EscapeString(legible(text)) }

// shorten keeps the end of a long name, which is what tells it from its neighbours.
func shorten(text string) string {
	if letters := []rune(text); len(letters) > mostLetters {
		return "…" + string(letters[len(letters)-mostLetters+1:])
	}
	return text
}

// cells is the width of text in a monospaced font, where East Asian letters take two.
func cells(text string) (width float64) {
	const firstWide = 0x2e80
	for _, char := range text {
		if width++; char >= firstWide {
			width++
		}
	}
	return width
}
