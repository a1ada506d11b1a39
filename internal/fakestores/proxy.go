package fakestores

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
)

// Fault handles a request in place of a store.
type Fault func(w http.ResponseWriter, r *http.Request, store http.Handler)

// Proxy stands before a store, and injects faults.
type Proxy struct {
	Store http.Handler

	mu     sync.Mutex
	choose func(*http.Request) Fault
}

// Inject has a function choose the fault, or nil, for each request from now on. Its calls don't overlap.
func (p *Proxy) Inject(choose func(*http.Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.choose = choose
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	takeBody(r)
	var fault Fault
	p.mu.Lock()
	if p.choose != nil {
		fault = p.choose(r)
	}
	p.mu.Unlock()
	if fault == nil {
		p.Store.ServeHTTP(w, r)
	} else {
		fault(w, r, p.Store)
	}
}

// Refuse replies with a status and, from S3, the name of an error.
func Refuse(code int, name string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		refuse(w, r, code, name, "The proxy refuses.")
	}
}

// DropRequest cuts the connection before the store has heard.
func DropRequest(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// DropReply cuts the connection after the store has acted.
func DropReply(_ http.ResponseWriter, r *http.Request, store http.Handler) {
	record(store, r)
	panic(http.ErrAbortHandler)
}

// CutReply cuts the connection halfway through the reply's body.
func CutReply(w http.ResponseWriter, r *http.Request, store http.Handler) {
	reply := record(store, r)
	if r.Method != http.MethodHead {
		reply.Header().Set("Content-Length", strconv.Itoa(reply.Body.Len()))
	}
	reply.Body.Truncate(reply.Body.Len() / 2)
	replay(w, reply)
	_ = http.NewResponseController(w).Flush() // The connection is done for anyway.
	panic(http.ErrAbortHandler)
}

// DamageReply changes a bit in the middle of the reply's body.
func DamageReply(w http.ResponseWriter, r *http.Request, store http.Handler) {
	reply := record(store, r)
	reply.Body.Bytes()[reply.Body.Len()/2] ^= 1
	replay(w, reply)
}

// DamageRequest changes a bit in the middle of the request's body.
func DamageRequest(w http.ResponseWriter, r *http.Request, store http.Handler) {
	body := takeBody(r)
	body[len(body)/2] ^= 1
	store.ServeHTTP(w, r)
}

// takeBody returns the bytes from which the request's body will be read again. It gives up on a cut request.
func takeBody(r *http.Request) []byte {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

func record(store http.Handler, r *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	store.ServeHTTP(reply, r)
	return reply
}

func replay(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) // The client may have gone.
}

// refuse writes an error in the form of the service that was asked.
func refuse(w http.ResponseWriter, r *http.Request, code int, name, message string) {
	w.WriteHeader(code)
	if strings.Contains(r.URL.Path, "/storage/v1/") {
		fmt.Fprintf(w, `{"error": {"code": %d, "message": %q}}`, code, message)
	} else {
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", name, message)
	}
}
