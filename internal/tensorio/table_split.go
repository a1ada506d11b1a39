package tensorio

import (
	"slices"
	"strings"
	"unicode"
)

// Two delimiters don't stand for themselves.
const (
	spaces      = ' '  // Any run of spaces and tabs.
	noDelimiter = '\n' // Each line is one cell.
)

// row is a record of a table. A blank line has no cells.
type row struct {
	cells   []string
	line    int
	comment bool // It begins with "#".
}

// cell returns cell i without the space around it, and "" if there is none.
func (r row) cell(i int) string {
	if i >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[i])
}

// filled counts the cells that hold something.
func (r row) filled() int {
	count := 0
	for i := range r.cells {
		if r.cell(i) != "" {
			count++
		}
	}
	return count
}

// extent counts the cells up to the last that holds something.
func (r row) extent() int {
	n := len(r.cells)
	for n > 0 && r.cell(n-1) == "" {
		n--
	}
	return n
}

// splitter cuts text into rows. Unlike encoding/csv it keeps blank lines, which in a table of one column are empty
// cells, and splits at runs of spaces.
type splitter struct {
	text      string
	delimiter byte
	line      int
}

// splitRows returns at most limit rows, or all if limit is negative. With an error it returns those before it.
func splitRows(text string, delimiter byte, limit int) ([]row, error) {
	s := splitter{text, delimiter, 1}
	var rows []row
	for s.text != "" && len(rows) != limit {
		r, err := s.row()
		if err != nil {
			return rows, err
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func (s *splitter) row() (row, error) {
	r := row{line: s.line, comment: s.text[0] == '#'}
	for more := s.text[0] != '\n'; more; {
		if s.delimiter == spaces {
			if s.text = strings.TrimLeft(s.text, " \t"); s.text == "" || s.text[0] == '\n' {
				break
			}
		}
		cell, err := s.cell(len(r.cells))
		if err != nil {
			return r, err
		}
		r.cells = append(r.cells, cell)
		if more = s.text != "" && s.text[0] != '\n'; more {
			s.text = s.text[1:]
		}
	}
	r.comment = r.comment && !isSpreadsheetError(r.cell(0))
	s.text = strings.TrimPrefix(s.text, "\n")
	s.line++
	return r, nil
}

// plain takes the text up to the next delimiter or line end.
func (s *splitter) plain() string {
	end := 0
	for ; end < len(s.text); end++ {
		if c := s.text[end]; c == '\n' || c == s.delimiter || c == '\t' && s.delimiter == spaces {
			break
		}
	}
	cell := s.text[:end]
	s.text = s.text[end:]
	return cell
}

func (s *splitter) cell(column int) (string, error) {
	rest, quoted := strings.CutPrefix(strings.TrimLeft(s.text, " "), `"`)
	if !quoted {
		return s.plain(), nil
	}
	end := 0
	for {
		next := strings.IndexByte(rest[end:], '"')
		if next < 0 {
			return "", invalid("line %d, column %d: the quote that opens here is never closed", s.line, column+1)
		}
		if end += next; !strings.HasPrefix(rest[end:], `""`) {
			break
		}
		end += 2
	}
	after := splitter{text: rest[end+1:], delimiter: s.delimiter}
	if strings.TrimSpace(after.plain()) != "" {
		if strings.Contains(rest[:end], "\n") {
			return "", invalid("line %d, column %d: the quote that opens here closes in the middle of a later cell",
				s.line, column+1)
		}
		return s.plain(), nil // The quotes are part of a cell that is not itself quoted.
	}
	s.text, s.line = after.text, s.line+strings.Count(rest[:end], "\n")
	return strings.ReplaceAll(rest[:end], `""`, `"`), nil
}

// usualWidth is the number of cells that most rows have. Later rows win a tie, because titles come first.
func usualWidth(rows []row) int {
	counts, usual := map[int]int{}, 0
	for i := len(rows) - 1; i >= 0; i-- {
		if r := rows[i]; r.filled() > 0 && !r.comment {
			if counts[len(r.cells)]++; counts[len(r.cells)] > counts[usual] {
				usual = len(r.cells)
			}
		}
	}
	return usual
}

// chooseDelimiter returns the one under which the first rows are most alike, and most of their cells make sense.
func (r *Reader) chooseDelimiter(text string) byte {
	const sample = 200
	candidates := []byte{'\t', ';', '|', ','}
	if !r.wantsStrings() {
		candidates = append(candidates, spaces)
	}
	best, bestScore := byte(noDelimiter), 0.0
	for _, delimiter := range append(candidates, noDelimiter) {
		rows, _ := splitRows(text, delimiter, sample) // The whole text is split again, and that reports faults.
		width := usualWidth(rows)
		if width < 2 && delimiter != noDelimiter {
			continue
		}
		if score := r.score(rows, width, delimiter); score > bestScore {
			best, bestScore = delimiter, score
		}
	}
	if best == ',' && r.isColumnOfDecimals(text, sample) {
		return noDelimiter
	}
	return best
}

// isColumnOfDecimals recognises one heading, and any titles, above such as "1,5", where one column is wanted.
func (r *Reader) isColumnOfDecimals(text string, sample int) bool {
	input, found := r.sole()
	rows, _ := splitRows(text, noDelimiter, sample)
	first := slices.IndexFunc(rows, func(r row) bool { return r.filled() > 0 && parseSpelling(r.cell(0)).valid() })
	if !found || !input.DType.IsFloat() || exampleSize(input.Shape) != 1 || first < 1 {
		return false
	}
	above := slices.DeleteFunc(slices.Clone(rows[:first]), func(r row) bool { return r.filled() == 0 })
	if len(above) == 0 || slices.ContainsFunc(above, row.hasValue) || strings.Contains(above[len(above)-1].cell(0), ",") {
		return false
	}
	isOther := func(r row) bool { return r.filled() > 0 && !parseSpelling(r.cell(0)).valid() }
	return !slices.ContainsFunc(rows[first:], isOther)
}

func (r *Reader) score(rows []row, width int, delimiter byte) float64 {
	score := 0.0
	for _, row := range rows {
		if len(row.cells) != width {
			continue
		}
		if width > 1 {
			score++
		}
		for i := range row.cells {
			cell := row.cell(i)
			// Unsplit, "1,5" and "1 500" are each two numbers sooner than one.
			if isNumber(cell) || delimiter != noDelimiter && hasDigitsOnly(cell) && parseSpelling(cell).valid() {
				score += 1 / float64(width)
			} else if _, found := r.findColumn(cell); found {
				score += 2
			}
		}
	}
	return score
}

// hasDigitsOnly reports whether text has a digit, and no letter other than that of an exponent.
func hasDigitsOnly(text string) bool {
	digit := strings.IndexFunc(text, unicode.IsDigit)
	isOtherLetter := func(c rune) bool { return unicode.IsLetter(c) && c != 'e' && c != 'E' }
	return digit >= 0 && !strings.ContainsFunc(text[:digit], unicode.IsLetter) &&
		!strings.ContainsFunc(text, isOtherLetter)
}
