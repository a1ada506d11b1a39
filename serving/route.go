package serving

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// route reads what a request asks for. The path is split before it is decoded, so a name may hold any character.
func route(r *http.Request) (t target, err error) {
	path := r.URL.RawPath // EscapedPath drops it if a client has left some character bare.
	if decoded, _ := url.PathUnescape(path); path == "" || decoded != r.URL.Path {
		path = r.URL.EscapedPath()
	}
	rest, ok := cutFolded(path, "/v1/models/")
	t.name, rest = cutSegment(rest)
	if after, found := cutFolded(rest, "/versions/"); found {
		var digits string
		digits, rest = cutSegment(after)
		number, err := strconv.ParseUint(digits, 10, 63)
		t.choice.Number, t.choice.ByNumber, ok = int64(number), true, ok && err == nil
	} else if after, found := cutFolded(rest, "/labels/"); found {
		t.choice.Label, rest = cutSegment(after)
		t.choice.ByLabel, ok = true, ok && t.choice.Label != ""
	}
	post, get := r.Method == http.MethodPost, r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case post && strings.EqualFold(rest, ":predict"):
		t.api = predict
	case post && strings.EqualFold(rest, ":classify"):
		t.api = classify
	case post && strings.EqualFold(rest, ":regress"):
		t.api = regress
	case get && strings.EqualFold(rest, "/metadata"):
		t.api = getMetadata
	case get && rest == "":
		t.api = getStatus
	default:
		ok = false
	}
	switch {
	case get && strings.EqualFold(path, "/v1/models"):
		return t, errNoName()
	case !ok || t.name == "":
		return t, invalid("Malformed request: %s %s; want GET M or M/metadata, or POST M:predict, M:classify or "+
			"M:regress, where M is /v1/models/NAME, perhaps followed by /versions/N or /labels/L", r.Method, path)
	}
	return t, nil
}

func cutFolded(text, prefix string) (string, bool) {
	if len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return text, false
}

// cutSegment decodes a path up to its first slash or colon.
func cutSegment(path string) (segment, rest string) {
	end := strings.IndexAny(path, "/:")
	if end < 0 {
		end = len(path)
	}
	segment, _ = url.PathUnescape(path[:end]) // The whole path has been decoded before.
	return segment, path[end:]
}
