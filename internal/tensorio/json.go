package tensorio

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
)

// The keys of a TensorFlow Serving request.
const (
	rowsKey      = "instances"
	columnsKey   = "inputs"
	signatureKey = "signature_name"
)

// SignatureOf returns the signature that a file asks for, if it is a TensorFlow Serving request that names one.
func SignatureOf(name string, data []byte) string {
	if formatOf(name, data) != "json" {
		return ""
	}
	s := scanner{text: string(decodeText(data))}
	members, _ := s.members() // Read reports what is wrong with the file.
	value := valueOf(members, signatureKey)
	if value == nil || valueOf(members, rowsKey) == nil && valueOf(members, columnsKey) == nil {
		return ""
	}
	signature, _ := value.quoted()
	return signature
}

func valueOf(members []member, key string) *scanner {
	if i := slices.IndexFunc(members, func(m member) bool { return m.key == key }); i >= 0 {
		value := members[i].value
		return &value
	}
	return nil
}

// readJSON takes a bare value, an object by key, a list of such objects, or a request in row or column form. If
// inLines, the text is a value for each example, one after another, unless it is a list of objects.
func (r *Reader) readJSON(data []byte, inLines bool) (Tensors, error) {
	s := &scanner{text: string(data)}
	if s.atEnd() {
		return nil, invalid("the file is empty")
	}
	if inLines && !s.atObjects() {
		return r.readRows(s, func(row func() error) (err error) {
			for err == nil && !s.atEnd() {
				err = row()
			}
			return err
		})
	}
	tensors, err := r.readDocument(s)
	if err == nil && !s.atEnd() {
		return nil, s.errorf("more text follows the value; for an example on each line, use the extension .jsonl")
	}
	return tensors, err
}

func (r *Reader) readDocument(s *scanner) (Tensors, error) {
	if s.atObjects() {
		return r.readList(s)
	}
	if !s.atObject() {
		return r.readColumns(s)
	}
	members, err := s.members()
	if err != nil {
		return nil, err
	}
	rows, columns := valueOf(members, rowsKey), valueOf(members, columnsKey)
	// A model may call an input "inputs" too.
	byKey := slices.ContainsFunc(members, func(m member) bool {
		_, found := r.find(m.key)
		return found && !m.value.atObject()
	})
	switch {
	case byKey || rows == nil && columns == nil:
		return r.readMembers(members)
	case rows != nil && columns != nil:
		return nil, invalid("a request has %q or %q, and this has both", rowsKey, columnsKey)
	case rows != nil:
		return r.readList(rows)
	}
	return r.readColumns(columns)
}

// readColumns takes whole tensors: a bare value, or an object by key.
func (r *Reader) readColumns(s *scanner) (Tensors, error) {
	if s.atObject() {
		members, err := s.members()
		if err != nil {
			return nil, err
		}
		return r.readMembers(members)
	}
	if !s.atValue() {
		return nil, s.unexpected("a JSON value")
	}
	return r.readOne(nil, func(_ []byte, input Input) (*dense.Tensor, error) { return readValue(s, input) })
}

func readValue(s *scanner, input Input) (*dense.Tensor, error) {
	b, err := newBuilder(input, usualRoom)
	if err != nil {
		return nil, err
	}
	if err := b.add(s); err != nil {
		return nil, err
	}
	return b.tensor(false)
}

func (r *Reader) readMembers(members []member) (Tensors, error) {
	tensors := Tensors{}
	var unused []string
	for _, m := range members {
		input, found := r.find(m.key)
		if !found {
			unused = append(unused, m.key)
			continue
		}
		if tensors[input.Key] != nil {
			return nil, m.value.errorf("input %q comes twice", input.Key)
		}
		t, err := readValue(&m.value, input)
		if err != nil {
			return nil, err
		}
		tensors[input.Key] = t
	}
	return tensors, r.checkKeys(len(tensors), unused)
}

func (r *Reader) checkKeys(used int, unused []string) error {
	if used == 0 {
		return invalid("no key names an input: the keys are %s, and the inputs %s", quoteAll(unused),
			quoteAll(r.keys()))
	}
	if len(unused) > 0 {
		r.notef("left out the keys that match no input: %s", quoteAll(unused))
	}
	return nil
}

func (r *Reader) readList(s *scanner) (Tensors, error) {
	return r.readRows(s, func(row func() error) error { return s.each('[', ']', row) })
}

// readRows stacks examples. each must call its argument with s at every one of them.
func (r *Reader) readRows(s *scanner, each func(row func() error) error) (Tensors, error) {
	rows := rowSet{Reader: r, builders: map[string]*builder{}}
	if err := each(func() error { return rows.add(s) }); err != nil {
		return nil, err
	}
	if rows.count == 0 {
		return nil, s.errorf("the list of examples is empty")
	}
	tensors := Tensors{}
	for key, b := range rows.builders {
		t, err := b.tensor(true)
		if err != nil {
			return nil, err
		}
		tensors[key] = t
	}
	return tensors, r.checkKeys(len(tensors), rows.unused)
}

type rowSet struct {
	*Reader
	builders map[string]*builder
	unused   []string // The first example's keys that match no input.
	count    int
}

// add takes one example: a bare value, or an object by key.
func (rows *rowSet) add(s *scanner) error {
	s.peek()
	start := *s
	rows.count++
	if !s.atObject() {
		input, err := rows.onlyInput()
		if err != nil && !s.atValue() {
			return s.unexpected("a JSON object")
		} else if err != nil {
			return s.locate(err)
		}
		return rows.addValue(s, input)
	}
	members, err := s.members()
	if err != nil {
		return err
	}
	for _, m := range members {
		if input, found := rows.find(m.key); found {
			if err := rows.addValue(&m.value, input); err != nil {
				return err
			}
		} else if rows.count == 1 {
			rows.unused = append(rows.unused, m.key)
		}
	}
	for _, input := range rows.Inputs {
		if b := rows.builders[input.Key]; b != nil && b.rows != rows.count {
			return start.errorf("every example must have %q once, or none may", input.Key)
		}
	}
	return nil
}

func (rows *rowSet) addValue(s *scanner, input Input) error {
	if rows.builders[input.Key] == nil {
		b, err := newBuilder(input, usualRoom)
		if err != nil {
			return err
		}
		rows.builders[input.Key] = b
	}
	return rows.builders[input.Key].add(s)
}
