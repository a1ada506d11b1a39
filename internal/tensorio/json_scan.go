package tensorio

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tenon-ml/tenon/status"
)

// scanner is a position in JSON text. It exists because encoding/json refuses the bare NaN and Infinity that Python
// writes. Copying it marks a place to come back to.
type scanner struct {
	text string
	at   int
}

// member is a key of an object, and the place of its value.
type member struct {
	key   string
	value scanner
}

// peek skips white space, and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) atEnd() bool {
	s.peek()
	return s.at == len(s.text)
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// locate puts the line and column of the scanner in front of err.
func (s *scanner) locate(err error) error {
	if err == nil {
		return nil
	}
	before := s.text[:s.at]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return status.Annotate(err, "line %d, column %d", strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1)
}

func (s *scanner) errorf(format string, args ...any) error { return s.locate(invalid(format, args...)) }

func (s *scanner) unexpected(want string) error {
	if s.atEnd() {
		return s.errorf("want %s, got the end of the text", want)
	}
	ahead := *s
	got := ahead.word()
	if got == "" {
		got = s.text[s.at:][:1]
	}
	return s.errorf("want %s, got %s", want, quote(got))
}

// word takes a number or a literal.
func (s *scanner) word() string {
	s.peek()
	start := s.at
	for ; s.at < len(s.text); s.at++ {
		switch s.text[s.at] {
		case ',', ']', '}', '[', '{', ':', '"', ' ', '\n', '\r', '\t':
			return s.text[start:s.at]
		}
	}
	return s.text[start:]
}

// quoted takes a string.
func (s *scanner) quoted() (string, error) {
	if s.peek() != '"' {
		return "", s.unexpected("a string in double quotes")
	}
	escaped := false
	for end := s.at + 1; end < len(s.text); end++ {
		switch s.text[end] {
		case '\\':
			escaped = true
			end++
		case '"':
			value, err := unquote(s.text[s.at:end+1], escaped)
			if err != nil {
				return "", s.locate(err)
			}
			s.at = end + 1
			return value, nil
		}
	}
	return "", s.errorf("the string has no closing quote")
}

func unquote(literal string, escaped bool) (string, error) {
	if !utf8.ValidString(literal) {
		return "", invalid(`the string is not UTF-8; save the file as UTF-8, or give bytes as {"b64": ...}`)
	}
	if !escaped {
		return literal[1 : len(literal)-1], nil
	}
	var value string
	if err := json.Unmarshal([]byte(literal), &value); err != nil {
		return "", invalid("%v", err)
	}
	// encoding/json silently replaces half of a surrogate pair.
	replacement := string(utf8.RuneError)
	meant := strings.Count(literal, replacement) + strings.Count(strings.ToLower(literal), `\ufffd`)
	if strings.Count(value, replacement) > meant {
		return "", invalid(`the string has half of a surrogate pair; give bytes as {"b64": ...}`)
	}
	return value, nil
}

// skip passes over a value, checking only that its brackets match.
func (s *scanner) skip() error {
	var closers []byte
	for {
		switch c := s.peek(); {
		case c == '[' || c == '{':
			closers = append(closers, c+']'-'[')
			s.at++
		case len(closers) > 0 && c == closers[len(closers)-1]:
			closers = closers[:len(closers)-1]
			s.at++
		case len(closers) > 0 && (c == ',' || c == ':'):
			s.at++
		case c == '"':
			if _, err := s.quoted(); err != nil {
				return err
			}
		case s.word() != "":
		case len(closers) > 0:
			return s.unexpected(strconv.Quote(string(closers[len(closers)-1:])))
		default:
			return s.unexpected("a value")
		}
		if len(closers) == 0 {
			return nil
		}
	}
}

// each calls item for every element of the list or object that opens here.
func (s *scanner) each(opener, closer byte, item func() error) error {
	if !s.take(opener) {
		return s.unexpected(strconv.Quote(string(opener)))
	}
	for first := true; !s.take(closer); first = false {
		if !first && !s.take(',') {
			return s.unexpected(`"," or ` + strconv.Quote(string(closer)))
		}
		if err := item(); err != nil {
			return err
		}
	}
	return nil
}

// members takes an object.
func (s *scanner) members() ([]member, error) {
	var members []member
	seen := map[string]bool{}
	err := s.each('{', '}', func() error {
		key, err := s.quoted()
		switch {
		case err != nil:
			return err
		case seen[key]:
			return s.errorf("the key %s comes twice", quote(key))
		case !s.take(':'):
			return s.unexpected(`":"`)
		}
		s.peek()
		seen[key], members = true, append(members, member{key, *s})
		return s.skip()
	})
	return members, err
}

// atObject reports whether an object begins here that is more than the {"b64": ...} form of a string.
func (s *scanner) atObject() bool {
	ahead := *s
	if !ahead.take('{') {
		return false
	}
	key, _ := ahead.quoted()
	return key != "b64"
}

// atObjects reports whether a list of objects is next.
func (s *scanner) atObjects() bool {
	ahead := *s
	return ahead.take('[') && ahead.atObject()
}

// atValue reports whether what is next begins as a value other than null does.
func (s *scanner) atValue() bool {
	ahead := *s
	if c := ahead.peek(); c == '"' || c == '[' || c == '{' {
		return true
	}
	word := ahead.word()
	return isNumber(word) || isTruth(word)
}
