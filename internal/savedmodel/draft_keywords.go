package savedmodel

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// reservedInPython are the words that can't name an argument of a loaded function.
const reservedInPython = "False None True and as assert async await break class continue def del elif else except " +
	"finally for from global if import in is lambda nonlocal not or pass raise return self try while with yield"

// InputOrder returns the keys in the order in which Python passes inputs, which is that of their names there.
func InputOrder(keys []string) []string {
	names := pythonNames(keys)
	return slices.SortedFunc(slices.Values(keys), func(a, b string) int { return cmp.Compare(names[a], names[b]) })
}

// pythonNames gives each key the name of its argument. Python loads no model in which one is reserved or two are
// alike, so such a name gets underscores added. A key that is a good name already keeps it.
func pythonNames(keys []string) map[string]string {
	names, taken := make(map[string]string, len(keys)), map[string]bool{}
	for word := range strings.FieldsSeq(reservedInPython) {
		taken[word] = true
	}
	for _, key := range keys {
		if key == sanitized(key) && !taken[key] {
			names[key], taken[key] = key, true
		}
	}
	for _, key := range slices.Sorted(slices.Values(keys)) {
		if _, named := names[key]; !named {
			name := sanitized(key)
			for taken[name] {
				name += "_"
			}
			names[key], taken[name] = name, true
		}
	}
	return names
}

// sanitized returns what TensorFlow's Python makes of a keyword, both in a saved signature and in a call.
func sanitized(key string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, key)
	if first, _ := utf8.DecodeRuneInString(name); !unicode.IsLetter(first) {
		return "arg_" + name
	}
	return name
}
