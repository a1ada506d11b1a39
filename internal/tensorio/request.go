package tensorio

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
)

// MaxNesting is how deep the lists and objects of a value in a request may go.
const MaxNesting = dense.MaxRank - 1

// Request is the body of a REST request to TensorFlow Serving. Unlike a file, it is held to that server's rules.
// The strings that are read from it share its memory.
type Request string

// Signature returns the request's signature_name, or "". It only skims the text, which may yet be faulty.
func (r Request) Signature() string {
	s := scanner{text: string(r)}
	for depth := 0; ; {
		length := strings.IndexByte(s.text[s.at:], '"')
		if length < 0 {
			return ""
		}
		if between := s.text[s.at : s.at+length]; depth > 1 {
			depth += strings.Count(between, "{") - strings.Count(between, "}")
		} else if strings.HasSuffix(strings.TrimSpace(between), "{") { // Any other object here is empty.
			depth++
		}
		s.at += length
		if depth != 1 {
			if !s.passString() {
				return ""
			}
		} else if key, err := s.quoted(); err != nil {
			return ""
		} else if key == signatureKey && s.take(':') {
			name, _ := s.quoted()
			return name
		}
	}
}

// Tensors reads a request to predict, and reports whether it is in row form. There is a tensor for each input, which
// is nil if the request leaves it out.
func (r Request) Tensors(inputs []Input) (tensors []*dense.Tensor, inRows bool, err error) {
	p := prediction{scanner: scanner{text: string(r)}, inputs: inputs, builders: make([]*builder, len(inputs))}
	form := ""
	err = p.request(func(key string) error {
		switch {
		case key != rowsKey && key != columnsKey:
			return p.pass(0)
		case form != "":
			return p.errorf("a request has one of %q and %q, and this has more", rowsKey, columnsKey)
		}
		if form = key; key == rowsKey {
			return p.rows()
		}
		return p.columns()
	})
	if err != nil {
		return nil, false, err
	}
	if form == "" {
		return nil, false, invalid("Missing 'inputs' or 'instances' key")
	}
	tensors = make([]*dense.Tensor, len(inputs))
	for i, b := range p.builders {
		if b != nil {
			if tensors[i], err = b.tensor(form == rowsKey); err != nil {
				return nil, false, err
			}
		}
	}
	return tensors, form == rowsKey, nil
}

// prediction is a request to predict that is being read.
type prediction struct {
	scanner
	inputs   []Input
	builders []*builder // Nil for an input that has not come.
}

func (p *prediction) rows() error {
	count := 0
	err := p.each('[', ']', func() error {
		count++
		p.peek()
		start := p.scanner
		if err := p.values(count, false); err != nil {
			return err
		}
		for _, b := range p.builders {
			if b != nil && b.rows != count {
				return start.errorf("every instance must have %q, or none may", b.input.Key)
			}
		}
		return nil
	})
	if err == nil && count == 0 {
		return invalid("No values in 'instances' array")
	}
	return err
}

func (p *prediction) columns() error { return p.values(1, true) }

// values takes a bare value or an object by key, as the count'th value of the inputs.
func (p *prediction) values(count int, skipUnknown bool) error {
	reader := Reader{Inputs: p.inputs}
	index := func(key string) int {
		return slices.IndexFunc(p.inputs, func(input Input) bool { return input.Key == key })
	}
	if !p.atObject() {
		input, found := reader.sole()
		if !found {
			return p.errorf("want an object with the keys %s, got a bare value", quoteAll(reader.keys()))
		}
		return p.value(index(input.Key))
	}
	return p.fields(func(key string) error {
		switch i := index(key); {
		case i < 0 && skipUnknown:
			return p.pass(0)
		case i < 0:
			return p.errorf("there is no input %s; the inputs are %s", quote(key), quoteAll(reader.keys()))
		case p.builders[i] != nil && p.builders[i].rows == count:
			return p.errorf("the key %s comes twice", quote(key))
		default:
			return p.value(i)
		}
	})
}

func (p *prediction) value(i int) (err error) {
	if p.builders[i] == nil {
		room := usualRoom
		if len(p.inputs) == 1 && p.inputs[i].DType.IsPlain() { // The rest of the text is most likely all its elements.
			const sample = 16 << 10
			rest := len(p.text) - p.at
			room = strings.Count(p.text[p.at:][:min(rest, sample)], ",") + 1
			room *= min(1+(rest+rest/16)/sample, 1<<9)
		}
		if p.builders[i], err = newBuilder(p.inputs[i], room); err != nil {
			return err
		}
		p.builders[i].strict = true
	}
	return p.builders[i].add(&p.scanner)
}

// request takes the whole text, which is one object, and calls field at the value of each key but the signature's.
func (s *scanner) request(field func(key string) error) error {
	if s.text = strings.TrimPrefix(s.text, "\ufeff"); s.atEnd() {
		return invalid("the request is empty; want a JSON object")
	}
	named := false
	err := s.fields(func(key string) error {
		switch {
		case key != signatureKey:
			return field(key)
		case named:
			return s.errorf("the key %q comes twice", key)
		}
		named = true
		_, err := s.quoted()
		return err
	})
	if err == nil && !s.atEnd() {
		return s.errorf("more text follows the request")
	}
	return err
}

// fields takes an object, and calls field to take the value of each key.
func (s *scanner) fields(field func(key string) error) error {
	return s.each('{', '}', func() error {
		key, err := s.quoted()
		if err != nil {
			return err
		}
		if !s.take(':') {
			return s.unexpected(`":"`)
		}
		s.peek()
		return field(key)
	})
}

// pass is like skip, but checks all of the value, which is inside so many others.
func (s *scanner) pass(depth int) error {
	switch c := s.peek(); {
	case c == '"':
		_, err := s.quoted()
		return err
	case (c == '[' || c == '{') && depth == MaxNesting:
		return s.errorf("the value is nested over %d deep", MaxNesting)
	case c == '[':
		return s.each('[', ']', func() error { return s.pass(depth + 1) })
	case c == '{':
		return s.fields(func(string) error { return s.pass(depth + 1) })
	}
	start := *s
	word := s.word()
	if valid, _ := numberKind(word); !valid && word != "true" && word != "false" && word != "null" {
		return start.unexpected("a value")
	}
	return nil
}

// passString moves from an opening quote to after the closing one, and reports whether there is one.
func (s *scanner) passString() bool {
	for s.at++; ; {
		length := strings.IndexByte(s.text[s.at:], '"')
		if length < 0 {
			return false
		}
		content := s.text[s.at : s.at+length]
		s.at += length + 1
		if backslashes := length - len(strings.TrimRight(content, `\`)); backslashes%2 == 0 {
			return true
		}
	}
}
