package tensorio

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
)

// spelling is what a cell means in each convention, as text that strconv parses, or "" if it is no number there.
type spelling struct{ withPoint, withComma string }

func (s spelling) valid() bool { return s.withPoint != "" || s.withComma != "" }

func parseSpelling(cell string) spelling {
	if !strings.ContainsAny(cell, ".,") && isNumber(cell) {
		return spelling{cell, cell}
	}
	cell = strings.ReplaceAll(cell, "\u2212", "-")
	return spelling{normalise(cell, ".", ","), normalise(cell, ",", ".")}
}

// normalise rewrites a number that has this decimal mark, and perhaps groups of thousands.
func normalise(cell, decimal, group string) string {
	whole, fraction, hasFraction := strings.Cut(cell, decimal)
	if strings.Contains(fraction, group) {
		return ""
	}
	for _, mark := range [...]string{group, " ", "\u00a0", "\u202f", "'", "\u2019"} {
		if !strings.Contains(whole, mark) {
			continue
		}
		groups := strings.Split(strings.TrimLeft(whole, "+-"), mark)
		for i, digits := range groups {
			if len(digits) != 3 && (i > 0 || len(digits) > 3 || digits == "") || i == 0 && digits[0] == '0' ||
				strings.Trim(digits, "0123456789") != "" {
				return ""
			}
		}
		whole = strings.ReplaceAll(whole, mark, "")
	}
	switch {
	case hasFraction && decimal == "." && len(whole)+1+len(fraction) == len(cell):
		whole = cell
	case hasFraction:
		whole += "." + fraction
	}
	if !isNumber(whole) {
		return ""
	}
	return whole
}

// sighting is a cell that says something about the table's decimal mark.
type sighting struct {
	text         string
	line, column int
}

// usesDecimalComma decides for a whole table, from the cells that can be read in only one way.
func (t *table) usesDecimalComma(bindings []binding) (bool, error) {
	var point, comma, unclearPoint, unclearComma, unclearInteger *sighting
	for _, b := range bindings {
		for _, r := range t.rows {
			for _, column := range b.columns {
				cell := r.cell(column)
				if b.input.DType == dense.String || !strings.ContainsAny(cell, ".,") {
					continue
				}
				var first **sighting
				switch s := parseSpelling(cell); {
				case !s.valid():
					continue
				case s.withComma == "":
					first = &point
				case s.withPoint == "":
					first = &comma
				case !b.input.DType.IsFloat() && (t.delimiter == ';' || strings.Contains(cell, ",")):
					first = &unclearInteger
				case strings.Contains(cell, ","):
					first = &unclearComma
				default:
					first = &unclearPoint
				}
				if *first == nil {
					*first = &sighting{cell, r.line, column + 1}
				}
			}
		}
	}
	switch {
	case point != nil && comma != nil:
		return false, invalid("line %d, column %d has %s and line %d, column %d has %s; use one decimal mark",
			point.line, point.column, quote(point.text), comma.line, comma.column, quote(comma.text))
	case point != nil || comma != nil:
		return comma != nil, nil
	case unclearInteger != nil:
		return false, unclearInteger.ambiguous()
	case unclearComma != nil && (t.delimiter != ';' || unclearPoint != nil):
		return false, unclearComma.ambiguous()
	case unclearPoint != nil && t.delimiter == ';':
		t.notef("took the point in %s, on line %d, for a decimal point", quote(unclearPoint.text), unclearPoint.line)
	}
	return unclearComma != nil, nil
}

func (s *sighting) ambiguous() error {
	return invalid("line %d, column %d: %s may have a decimal mark or a thousands separator; "+
		"write numbers with a decimal point and no separators", s.line, s.column, quote(s.text))
}

// setCell parses a cell into element i of a plain tensor.
func setCell(t *dense.Tensor, i int, cell string, decimalComma bool) error {
	if cell == "" {
		return invalid("want %v, got an empty cell", t.DType())
	}
	if isTruth(cell) {
		if t.DType() != dense.Bool {
			return invalid("want %v, got %s; write 1 or 0", t.DType(), quote(cell))
		}
		dense.Data[bool](t)[i] = strings.EqualFold(cell, "true")
		return nil
	}
	if !decimalComma && setNumber(t, i, cell) == nil {
		return nil
	}
	s := parseSpelling(cell)
	text := s.withPoint
	if decimalComma {
		text = s.withComma
	}
	if text == "" {
		return invalid("want %v, got %s", t.DType(), quote(cell))
	}
	return setNumber(t, i, text)
}

func isTruth(cell string) bool {
	return strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
}

// looksLikeValue reports whether a cell is meant as a number, even a faulty or missing one, and not as a heading.
func looksLikeValue(cell string) bool {
	switch strings.ToLower(cell) {
	case "na", "n/a", "null", "none", "?", "-":
		return true
	}
	return isNumber(cell) || isTruth(cell) || hasDigitsOnly(cell) || isSpreadsheetError(cell)
}

// isSpreadsheetError recognises such as "#N/A", "#DIV/0!" and "#NAME?", in any language.
func isSpreadsheetError(cell string) bool {
	return cell == "#N/A" || cell == "#NV" || strings.HasPrefix(cell, "#") && cell == strings.ToUpper(cell) &&
		!strings.Contains(cell, " ") && strings.ContainsAny(cell[len(cell)-1:], "!?#") && len(cell) > 2
}
