package tensorio

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tenon-ml/tenon/internal/dense"
)

// findColumn returns the input that a heading names. Case, spaces and punctuation matter only between inputs that
// differ in nothing else.
func (r *Reader) findColumn(heading string) (Input, bool) {
	if input, found := r.find(heading); found || heading == "" {
		return input, found
	}
	var matches []Input
	folded := fold(heading)
	for _, input := range r.Inputs {
		if folded != "" && fold(strings.TrimSuffix(input.Key, ":0")) == folded {
			matches = append(matches, input)
		}
	}
	if len(matches) != 1 {
		return Input{}, false
	}
	return matches[0], true
}

func fold(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || strings.ContainsRune("#_-", c) {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

// headings returns a row's cells as a header: numpy.savetxt puts "# " before one.
func (t *table) headings(r row) row {
	if r.comment && t.delimiter == spaces && r.cells[0] == "#" {
		r.cells = r.cells[1:]
	}
	return r
}

// namedColumns returns the columns of the inputs that a header names.
func (t *table) namedColumns(header row) []binding {
	var bindings []binding
	for column := range header.cells {
		input, found := t.findColumn(header.cell(column))
		if !found {
			continue
		}
		i := slices.IndexFunc(bindings, func(b binding) bool { return b.input.Key == input.Key })
		if i < 0 {
			i, bindings = len(bindings), append(bindings, binding{input: input})
		}
		bindings[i].columns = append(bindings[i].columns, column)
	}
	return bindings
}

// findHeader returns the row near the top that names the most inputs, and their columns.
func (t *table) findHeader() (at int, bindings []binding) {
	const mostTitles = 30
	width := usualWidth(t.rows)
	for i, r := range t.rows[:min(len(t.rows), mostTitles)] {
		if named := t.namedColumns(t.headings(r)); len(named) > len(bindings) {
			at, bindings = i, named
		}
		// Below the first whole row, a lone match is more likely a value that happens to equal a key.
		if r.filled() >= width && !r.comment && len(t.Inputs) == 1 && (width == 1 && t.wantsStrings() || r.hasValue()) {
			break
		}
	}
	return at, bindings
}

func (r row) hasValue() bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return looksLikeValue(strings.TrimSpace(cell)) })
}

// bindByName returns nil if no header names an input.
func (t *table) bindByName() ([]binding, error) {
	at, bindings := t.findHeader()
	if len(bindings) == 0 {
		return nil, nil
	}
	for _, b := range bindings {
		size := exampleSize(b.input.Shape)
		switch {
		case size == len(b.columns) || size == dense.Unknown && len(b.columns) == 1:
		case len(b.columns) > 1:
			return nil, invalid("line %d: %d columns are headed %q", t.rows[at].line, len(b.columns), b.input.Key)
		case len(t.Inputs) == 1:
			return nil, nil // Such as "x" in the header "x,y,z" of an input with three columns.
		default:
			return nil, invalid("input %q takes %d values for each example, not one; give it a file of its own",
				b.input.Key, size)
		}
	}
	t.noteTitles(t.rows[:at])
	t.header = t.headings(t.rows[at])
	if err := t.keepExamples(at + 1); err != nil {
		return nil, err
	}
	// Values under no heading mean that the columns are shifted.
	for _, r := range t.rows {
		if r.extent() > len(t.header.cells) || len(r.cells) < t.header.extent() {
			return nil, invalid("line %d: want as many cells as the header on line %d has, %d, got %d", r.line,
				t.header.line, len(t.header.cells), len(r.cells))
		}
	}
	var unused []string
	for column := range t.header.cells {
		if _, found := t.findColumn(t.header.cell(column)); !found && !isIndexHeading(t.header.cell(column)) {
			unused = append(unused, t.header.cell(column))
		}
	}
	if len(unused) > 0 {
		t.notef("left out the columns that match no input: %s", quoteAll(unused))
	}
	return bindings, nil
}

func (t *table) noteTitles(rows []row) {
	for _, r := range rows {
		if r.filled() > 0 && !r.comment {
			t.notef("skipped line %d as a title", r.line)
		}
	}
}

func isIndexHeading(heading string) bool { return heading == "" || heading == "Unnamed: 0" }

// bindWhole gives all the columns to the only input.
func (t *table) bindWhole() ([]binding, error) {
	input, found := t.sole()
	if !found {
		first := t.rows[slices.IndexFunc(t.rows, func(r row) bool { return len(r.cells) > 0 })]
		return nil, invalid("no header names an input: line %d has %s, and the inputs are %s", first.line,
			quoteAll(first.cells), quoteAll(t.keys()))
	}
	first := 0
	if input.DType != dense.String {
		first = t.skipHeadings()
	}
	if err := t.keepExamples(first); err != nil {
		return nil, err
	}
	if input.DType == dense.String {
		t.notef("no column is headed %q, so every row is an example, the first too", input.Key)
	}
	start, end := 0, t.width
	if size := exampleSize(input.Shape); size != t.width {
		for start < end-1 && t.isSpare(end-1) {
			end--
		}
		for start < end-1 && t.isSpare(start) {
			start++
		}
	}
	if t.header.extent() == end && start < end-1 && isIndexHeading(t.header.cell(start)) {
		start++
	}
	columns := make([]int, end-start)
	for i := range columns {
		columns[i] = start + i
	}
	if headings := t.header.cells; len(columns) > 1 && len(headings) >= end && !t.header.hasValue() {
		t.notef("input %q takes the columns in the file's order, whatever their headings: %s", input.Key,
			quoteAll(headings[start:end]))
	}
	return []binding{{input, columns}}, nil
}

// isSpare reports whether a column has no heading and no value.
func (t *table) isSpare(column int) bool {
	return t.header.cell(column) == "" && !slices.ContainsFunc(t.rows, func(r row) bool { return r.cell(column) != "" })
}

// skipHeadings finds the titles and the header above a table of numbers, and returns the first row after them.
func (t *table) skipHeadings() int {
	width, first := usualWidth(t.rows), 0
	for i, r := range t.rows {
		if r.filled() == 0 {
			continue
		}
		if t.isNumberedHeader(i) {
			t.notef("took line %d, which numbers the columns as pandas does, for a header", r.line)
			t.header, first = r, i+1
			break
		}
		// A heading such as "about 1.5" is believed only where nothing else can be the header.
		faulty := width == 1 && first > 0 && row{cells: strings.Fields(r.cell(0))}.hasValue()
		isTitle := r.cell(0) != "" && !looksLikeValue(r.cell(0)) && len(r.cells) != width
		if !r.comment && (faulty || r.hasValue() && !isTitle) {
			break
		}
		if first = i + 1; width == 1 || r.extent() > 1 && (r.comment || !r.hasValue()) {
			t.header = t.headings(r)
		}
	}
	t.noteTitles(slices.DeleteFunc(slices.Clone(t.rows[:first]), func(r row) bool { return r.line == t.header.line }))
	if width == 1 && first > 0 && !t.header.comment {
		t.notef("took %s, on line %d, for the header", quote(t.header.cell(0)), t.header.line)
	}
	return first
}

// isNumberedHeader recognises ",0,1,2", and "0,1,2" above numbers that all have a fraction or an exponent.
func (t *table) isNumberedHeader(at int) bool {
	cells, indexed := t.rows[at].cells, t.rows[at].cell(0) == ""
	if indexed {
		cells = cells[1:]
	}
	for i, cell := range cells {
		if cell != strconv.Itoa(i) {
			return false
		}
	}
	if at+1 == len(t.rows) || indexed {
		return at+1 < len(t.rows)
	}
	return !slices.ContainsFunc(t.rows[at+1:], func(r row) bool {
		return slices.ContainsFunc(r.cells, func(cell string) bool { return !strings.ContainsAny(cell, ".,eEnN") })
	})
}
