package fakestores

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/vfstest"
	"github.com/tenon-ml/tenon/vfs"
)

// passingFaults are those that another attempt mends.
var passingFaults = []Fault{
	Refuse(http.StatusTooManyRequests, "TooManyRequests"), CutReply, DropRequest,
	Refuse(http.StatusServiceUnavailable, "SlowDown"), DropReply,
	Refuse(http.StatusInternalServerError, "InternalError"),
}

// harass gives every third request the next kind of fault, but spares most of those for the files of a long listing.
func harass(t *testing.T, s *store) {
	var requests, injected int
	spared := map[string]bool{} // A request that has just failed, so that bad luck can't use up its attempts.
	s.Inject(func(r *http.Request) Fault {
		request, every := r.Method+r.RequestURI+r.Header.Get("Range"), 3
		if strings.Contains(r.RequestURI, "listings") && !listings(r) {
			every = 100
		}
		requests++
		if spared[request] = requests%every == 0 && !spared[request]; !spared[request] {
			return nil
		}
		injected++
		return passingFaults[injected%len(passingFaults)]
	})
	t.Cleanup(func() {
		if s.Inject(nil); injected < len(passingFaults) {
			t.Errorf("only %d faults were injected", injected)
		}
	})
}

func TestTheSuiteUnderFaults(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		harass(t, s)
		vfstest.Run(t, s.root, vfstest.Store)
	})
}

func TestALongListingComesInPages(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		for _, name := range []string{"a", "b/1", "b/2", "b/3", "c", "d", "e/1", "f"} {
			ok(t, vfs.WriteFile(t.Context(), s.at("top/"+name), nil))
		}
		pages := s.on(listings, -1, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			query := r.URL.Query() // A server may send fewer than were asked for.
			query.Set("maxResults", "2")
			query.Set("max-keys", "2")
			r.URL.RawQuery = query.Encode()
			store.ServeHTTP(w, r)
		})
		if got := namesIn(t, s.at("top")); got != "a|b|c|d|e|f" || pages.Load() < 2 {
			t.Errorf("got %s in %d pages", got, pages.Load())
		}
	})
}

func namesIn(t *testing.T, folder string) string {
	entries, err := vfs.List(t.Context(), folder)
	ok(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return strings.Join(names, "|")
}

func TestOddNamesStayText(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store) {
		for _, name := range []string{
			" a b ", "100%", "%2e%2e", "%2F", "a+b", "#a", "?acl", "a?versionId=1", "日本語 é", "...", "..a", "a..",
			`<&"'>`, `a\b`, "a;b=c", "*", "tab\t",
		} {
			folder, moved := s.at(name), s.at(name+"/"+name+name)
			ok(t, vfs.MakeFolder(t.Context(), folder))
			ok(t, vfs.WriteFile(t.Context(), vfs.Join(folder, name), []byte(name)))
			ok(t, vfs.Rename(t.Context(), vfs.Join(folder, name), moved))
			content, err := vfs.ReadFile(t.Context(), moved)
			if top, inner := namesIn(t, s.root), namesIn(t, folder); top != name || inner != name+name ||
				string(content) != name {
				t.Errorf("%q is listed as %q and %q, and holds %q: %v", name, top, inner, content, err)
			}
			ok(t, second(vfs.RemoveTree(t.Context(), folder)))
		}
	})
}
