package catalog

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// scanner reads the tokens of a spec string. Each method also consumes the spaces after its token.
type scanner struct{ rest string }

func (s *scanner) skip(n int) { s.rest = strings.TrimSpace(s.rest[n:]) }

// accept consumes token if it is next.
func (s *scanner) accept(token string) bool {
	found := strings.HasPrefix(s.rest, token)
	if found {
		s.skip(len(token))
	}
	return found
}

// word consumes a name or an integer, and returns "" if neither is next.
func (s *scanner) word() string {
	after := strings.TrimLeftFunc(strings.TrimPrefix(s.rest, "-"), func(r rune) bool {
		return r == '_' || r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	})
	word := s.rest[:len(s.rest)-len(after)]
	s.skip(len(word))
	return word
}

// label consumes the "name:" with which every spec starts.
func (s *scanner) label() (string, error) {
	s.skip(0)
	if s.rest == "" || !unicode.IsLetter(rune(s.rest[0])) {
		return "", s.want("a name")
	}
	name := s.word()
	if !s.accept(":") {
		return "", s.want(`":"`)
	}
	return name, nil
}

// quoted consumes a string in single or double quotes, if a well-formed one is next.
func (s *scanner) quoted() (string, bool) {
	if s.rest == "" || s.rest[0] != '\'' && s.rest[0] != '"' {
		return "", false
	}
	var text []byte
	for quote, rest := s.rest[0], s.rest[1:]; rest != ""; {
		if rest[0] == quote {
			s.skip(len(s.rest) - len(rest) + 1)
			return string(text), true
		}
		char, multibyte, tail, err := strconv.UnquoteChar(rest, quote)
		if err != nil {
			break
		}
		if rest = tail; multibyte {
			text = append(text, string(char)...)
		} else {
			text = append(text, byte(char))
		}
	}
	return "", false
}

func (s *scanner) want(what string) error { return fmt.Errorf("want %s, got %q", what, s.rest) }
