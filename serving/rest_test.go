package serving_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/serve/servetest"
	"github.com/tenon-ml/tenon/serving"
)

func TestPredict(t *testing.T) {
	f := newZoo(t)
	for body, want := range map[string]string{
		`{"instances": [1.0, 2, 5e0]}`:                              `{"predictions": [2.5, 3.0, 4.5]}`,
		`{"instances": [{"x": 1111111}], "other": [{"a": null}]}`:   `{"predictions": [555557.5]}`,
		`{"instances": [[1, 2], [3, 4]]}`:                           `{"predictions": [[2.5, 3.0], [3.5, 4.0]]}`,
		`{"instances": [NaN, Infinity, -Infinity]}`:                 `{"predictions": [NaN, Infinity, -Infinity]}`,
		`{"instances": [1e39, 2e30]}`:                               `{"predictions": [Infinity, 1e+30]}`,
		"\ufeff" + `{"inputs": 4, "signature_name": ""}`:            `{"outputs": 4.0}`,
		`{"inputs": {"signature_name": "total", "x": []}}`:          `{"outputs": []}`,
		`{"inputs": {"x": [1, 2]}, "signature\u005fname": "total"}`: `{"outputs": {"sum": 3.0, "x": [1.0, 2.0]}}`,

		`{"instances": [{"n": 9007199254740993, "s": "\"é}\\"}], "signature_name": "echo"}`: `{"predictions": [` +
			`{"flag": true, "n": 9007199254740993, "text": "\"é}\\", "text_bytes": {"b64": "IsOpfVw="}}]}`,
		`{"signature_name": "echo", "inputs": {"n": [], "s": {"b64": "/yI="}, "flag": false}}`: `{"outputs": ` +
			`{"flag": false, "n": [], "text": "` + "\xff" + `\"", "text_bytes": {"b64": "/yI="}}}`,
	} {
		f.want("m:predict", body, want)
	}
}

func TestFaultyPredictionsAre400(t *testing.T) {
	f := newZoo(t)
	echo := func(inputs string) string { return `{"signature_name": "echo", ` + inputs + `}` }
	deep := strings.Repeat("[", 1e5) + strings.Repeat("]", 1e5)
	for body, part := range map[string]string{
		" ":                                        "empty",
		`[1]`:                                      `want "{"`,
		`{}`:                                       "Missing 'inputs' or 'instances' key",
		`{"instances": []}`:                        "No values",
		`{"instances": 1}`:                         `want "["`,
		`{"instances": [1], "inputs": [1]}`:        "this has more",
		`{"instances": [1]} 1`:                     "more text",
		`{"instances": [1, `:                       "the end of the text",
		`{"instances": [[1], [1, 2]]}`:             "line 1, column 26: the lists are uneven",
		`{"instances": ["1"]}`:                     "without quotes",
		`{"instances": [null]}`:                    `want float32, got "null"`,
		`{"instances": [true]}`:                    `want float32, got "true"`,
		`{"instances": [01]}`:                      `want float32, got "01"`,
		`{"instances": [{"b64": "AA=="}]}`:         "want float32",
		`{"instances": [{"x": 1, "z": 1}]}`:        `there is no input "z"`,
		`{"instances": [{"x": 1, "x": 1}]}`:        "twice",
		`{"instances": [{"x": 1}, {}]}`:            `every instance must have "x"`,
		`{"inputs": {"z": 1}}`:                     `input "x": want float32 [?], got nothing`,
		`{"inputs": 1, "other": [nil]}`:            "want a value",
		`{"inputs": 1, "signature_name": 1}`:       "want a string",
		`{"inputs": 1, "signature_name": "<b>"}`:   `"<b>" not found in signature def; the model has ["classify"`,
		`{"inputs": 1, "signature_name": "share"}`: `want float32 [?], got float32 []; add a batch dimension`,
		`{"inputs": ` + deep + `}`:                 "nested",
		`{"other": ` + deep + `}`:                  "nested",

		`{"instances": [1], "signature_name": "total"}`:                      `output "sum" is a scalar`,
		`{"instances": [7], "signature_name": "lookup"}`:                     "7",
		`{"instances": [3000000000], "signature_name": "lookup"}`:            "doesn't fit int32",
		echo(`"instances": [1]`):                                             "want an object with the keys",
		echo(`"inputs": {"n": 1.0, "s": ""}`):                                `want int64, got "1.0"`,
		echo(`"inputs": {"n": 1, "s": "", "flag": 1}`):                       `want bool, got "1"`,
		echo(`"instances": [{"n": 1, "s": ""}, {"n": 1, "s": ""}]`):          `has 2 rows, and "flag" has 1`,
		echo(`"instances": [{"n": 1}, {"n": 1, "s": ""}]`):                   `every instance must have "s"`,
		echo(`"inputs": {"n": 1, "s": ""}, "signature_name": "predictable"`): "twice",
	} {
		f.wantError("m:predict", body, 400, part)
	}
}

func TestClassifyAndRegress(t *testing.T) {
	f := newZoo(t)
	regress := func(rest string) string { return `{"signature_name": "regress", ` + rest + `}` }
	f.want("m:regress",
		regress(`"examples": [{"x": 1.0}, {"x": [2e0], "k": true, "s": ["a", {"b64": "AA"}], "e": []}]`),
		`{"results": [2.5, 3.0]}`)
	f.want("m:regress", regress(`"examples": [{"x": 2.0}, {"k": -2}], "context": {"x": 4.0, "k": 10}`),
		`{"results": [30.0, -8.0]}`)
	f.want("m:classify", `{"examples": [{"x": 1.0}, {"x": 0.5}], "signature_name": "classify"}`,
		`{"results": [[["low", 1.0], ["high", -1.0]], [["low", 0.5], ["high", -0.5]]]}`)
	for body, part := range map[string]string{
		regress(`"examples": []`):                            "at least one",
		regress(`"context": {}`):                             "at least one",
		regress(`"examples": [1]`):                           `want "{"`,
		regress(`"examples": [{"x": 1}]`):                    "x",
		regress(`"examples": [{"x": [1.0, 1]}]`):             "want float like the values before, got int64",
		regress(`"examples": [{"x": [[1]]}]`):                "want a number",
		regress(`"examples": [{"x": null}]`):                 "want a number",
		regress(`"examples": [{"k": 10000000000000000000}]`): "doesn't fit int64",
		regress(`"examples": [{}], "examples": [{}]`):        "twice",
		`{"examples": [{"x": 1.0}]}`:                         `signature "serving_default" is not for`,
	} {
		f.wantError("m:regress", body, 400, part)
	}
	f.wantError("m:classify", regress(`"examples": [{"x": 1.0}]`), 400, "is not for tensorflow/serving/classify")
	newZoo(t, serving.WithMethodCheck()).wantError("m:classify", regress(`"examples": [{}]`), 400, "method_name")
}

func TestRoutes(t *testing.T) {
	const body, answer = `{"instances": [1]}`, `{"predictions": [2.5]}`
	f := newZoo(t)
	for _, path := range []string{"m/versions/123:predict", "m/labels/a%2Fb:predict", "%6d/Versions/0123:PREDICT?x=1"} {
		f.want(path, body, answer)
	}
	f.wantError("other:predict", body, 404, "Servable not found for request: Latest(other)")
	f.wantError("m/versions/7:predict", body, 404, "Servable not found for request: Specific(m, 7)")
	f.wantError("m/labels/new:predict", body, 400, "Unrecognized servable version label: new")
	f.wantError("%22%0A%ff%3A..%2F:predict", body, 404, "Latest(\"\n?:../)")
	f.wantError("m/versions/7", "", 404, "Could not find version 7 of model m")
	f.wantError("other", "", 404, "Could not find any versions of model other")
	for _, path := range []string{"m", "m:train", ":predict", "m/versions/x:predict", "m/versions/-1:predict",
		"m/labels/:predict", "m/metadata", "m/versions/123/labels/a:predict",
		"m/versions/99999999999999999999:predict"} {
		f.wantError(path, body, 400, "Malformed request: POST /v1/models/"+path)
	}
	f.wantError("m:predict", "", 400, "Malformed request: GET")

	if err := f.Configure(t.Context(), serving.Model{Name: `a/b:c "é"`, BasePath: f.base}); err != nil {
		t.Fatal(err)
	}
	f.want(`a%2Fb%3Ac%20"é":predict`, body, answer)
}

func TestStatusAndMetadata(t *testing.T) {
	f := newZoo(t)
	get := func(path string) string {
		_, text := f.ask(t.Context(), path, "")
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(text)); err != nil {
			t.Fatal(err)
		}
		return compact.String()
	}
	const status = `{"model_version_status":[{"version":"123","state":"AVAILABLE",` +
		`"status":{"error_code":"OK","error_message":""}}]}`
	if got := get("m/versions/123"); got != status {
		t.Errorf("got %s", got)
	}
	metadata := get("m/metadata")
	for _, part := range []string{
		`{"model_spec":{"name":"m","signature_name":"","version":"123"},"metadata":{"signature_def":{"signature_def":{`,
		`"serving_default":{"inputs":{"x":{"name":"x:0","dtype":"DT_FLOAT",`,
		`"tensor_shape":{"dim":[],"unknown_rank":true}}}`,
		`"method_name":"tensorflow/serving/predict","defaults":{}`,
	} {
		if !strings.Contains(metadata, part) {
			t.Errorf("want %s in %s", part, metadata)
		}
	}
}

func zipped(text string) *bytes.Buffer {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	sure(0, errorOf(io.WriteString(w, text)))
	sure(0, w.Close())
	return &out
}

func errorOf[T any](_ T, err error) error { return err }

func TestBodiesHaveLimits(t *testing.T) {
	const limit = 10_000
	f := newZoo(t, serving.WithRequestLimits(serving.RequestLimits{BodyBytes: limit, RESTTimeout: -1}))
	padded := func(size int) string { return fmt.Sprintf("%*s", size, `{"inputs": 1}`) }
	for i, c := range []struct {
		encoding string
		body     io.Reader
		want     int
	}{
		{"", strings.NewReader(padded(limit)), 200},
		{"", strings.NewReader(padded(limit + 1)), 413},
		{"", io.MultiReader(strings.NewReader(padded(limit))), 200},
		{"", io.MultiReader(strings.NewReader(padded(limit + 1))), 413},
		{"gzip", zipped(padded(limit)), 200},
		{"gzip", zipped(padded(100 * limit)), 413},
		{"gzip", io.LimitReader(zipped(padded(limit)), 30), 400},
		{"gzip", strings.NewReader(padded(20)), 400},
		{"x-gzip", zipped(padded(20)), 200},
		{"UTF-8", strings.NewReader(padded(20)), 200},
		{"identity", strings.NewReader(padded(20)), 200},
		{"br", strings.NewReader(padded(20)), 400},
	} {
		r, w := httptest.NewRequest("POST", "/v1/models/m:predict", c.body), httptest.NewRecorder()
		r.Header.Set("Content-Encoding", c.encoding)
		if f.ServeHTTP(w, r); w.Code != c.want || w.Header().Get("Content-Type") != "application/json" {
			t.Errorf("case %d: got %d %v %s, want %d", i, w.Code, w.Header(), w.Body, c.want)
		}
	}

	// Bodies that are still arriving count against the model's memory.
	var pending sync.WaitGroup
	var senders []*io.PipeWriter
	for range 3 {
		body, sender := io.Pipe()
		pending.Go(func() {
			f.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "/v1/models/m:predict", body))
		})
		sure(io.WriteString(sender, padded(limit-1)))
		senders = append(senders, sender)
	}
	f.wantError("m:predict", padded(limit), 429, "overloaded")
	for _, sender := range senders {
		sure(0, sender.Close())
	}
	pending.Wait()
	f.want("m:predict", padded(limit), `{"outputs": 2.5}`)
}

func TestStalledUploadsGiveWay(t *testing.T) {
	const limit, uploads = 10_000, 4
	for name, limits := range map[string]serving.RequestLimits{
		"bytes":  {BodyBytes: limit, RESTTimeout: -1},
		"places": {Running: 1, Waiting: uploads - 1, RESTTimeout: -1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newZoo(t, serving.WithRequestLimits(limits))
			server := httptest.NewServer(f)
			defer server.Close()
			replies := make(chan string, uploads)
			for range uploads {
				conn := sure(net.Dial("tcp", server.Listener.Addr().String()))
				defer conn.Close() //nolint:errcheck // It is only a test's.
				fmt.Fprintf(conn, "POST /v1/models/m:predict HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n"+
					"Content-Length: %d\r\n\r\n", limit-1)
				in := bufio.NewReader(conn)
				if line := sure(in.ReadString('\n')); !strings.Contains(line, "100 Continue") { // It has its room.
					t.Fatalf("got %q", line)
				}
				go func() {
					rest, _ := io.ReadAll(in)
					replies <- string(rest)
				}()
			}
			servetest.Eventually(t, "another request is answered", func() bool {
				code, _ := f.ask(t.Context(), "m:predict", `{"inputs": 1}`)
				return code == http.StatusOK
			})
			if reply := <-replies; !strings.Contains(reply, " 504 ") || !strings.Contains(reply, "needed its room") {
				t.Errorf("a stalled upload got %q", reply)
			}
		})
	}
}

func TestExamplesCountInPlaceOfTheirBody(t *testing.T) {
	f := newZoo(t, serving.WithRequestLimits(serving.RequestLimits{BodyBytes: 500, RESTTimeout: -1}))
	// Ten copies of the context are more than the model may hold, so the request needs all of that.
	body := fmt.Sprintf(`{"signature_name": "regress", "context": {"x": 2.0, "s": "%300s"}, "examples": [%s{}]}`,
		"", strings.Repeat("{}, ", 9))
	f.want("m:regress", body, `{"results": [`+strings.Repeat("3.0, ", 9)+`3.0]}`)
}

func TestRequestsHaveATimeLimit(t *testing.T) {
	f := newZoo(t, serving.WithRequestLimits(serving.RequestLimits{RESTTimeout: 20 * time.Millisecond}))
	f.wantError("m:predict", forever, 504, "")

	server := httptest.NewServer(f)
	defer server.Close()
	body, sender := io.Pipe()
	defer sender.Close() //nolint:errcheck // It can't fail.
	response := sure(server.Client().Post(server.URL+"/v1/models/m:predict", "", body))
	if sure(0, response.Body.Close()); response.StatusCode != http.StatusGatewayTimeout {
		t.Errorf("a body that never comes got %s", response.Status)
	}
}

func TestOverloadIsRefusedAndSparesOtherModels(t *testing.T) {
	f := newZoo(t, serving.WithRequestLimits(serving.RequestLimits{Running: 1, Waiting: 2, RESTTimeout: -1}))
	sure(0, f.Configure(t.Context(),
		serving.Model{Name: "m", BasePath: f.base}, serving.Model{Name: "n", BasePath: f.base}))
	ctx, cancel := context.WithCancel(t.Context())
	codes := make(chan int)
	for range 5 {
		go func() {
			code, _ := f.ask(ctx, "m:predict", forever)
			codes <- code
		}()
	}
	for i, want := range []int{429, 429, 499, 499, 499} {
		if i == 2 {
			f.wantError("m:predict", `{"inputs": 1}`, 429, "overloaded")
			f.want("n:predict", `{"inputs": 1}`, `{"outputs": 2.5}`)
			f.await("123:AVAILABLE")
			cancel()
		}
		if got := <-codes; got != want {
			t.Errorf("reply %d is %d, want %d", i, got, want)
		}
	}
	cancel()
	f.want("m:predict", `{"signature_name": "spin", "inputs": 3}`, `{"outputs": 3.0}`)
}

func TestBatching(t *testing.T) {
	f := newFixture(t, serving.WithRequestLimits(serving.RequestLimits{RESTTimeout: -1}),
		serving.WithBatching(serving.Batching{MaxRows: 1, PerModel: true}))
	servetest.Zoo(t, f.folder(1))
	servetest.Write(t, f.folder(1)+"/batching_params.pbtxt",
		[]byte("max_batch_size { value: 2 } batch_timeout_micros { value: 2000000000 }"))
	f.serve(serving.Model{})
	rows := func(signature, list string) string {
		return fmt.Sprintf(`{"signature_name": %q, "instances": [%s]}`, signature, list)
	}
	together := func(first, second func()) {
		var both sync.WaitGroup
		both.Go(first)
		both.Go(second)
		both.Wait()
	}
	// The rows of "share" depend on each other, which shows that requests were merged.
	f.want("m:predict", rows("share", "1, 1, 2"), `{"predictions": [0.25, 0.25, 0.5]}`)
	together(func() { f.want("m:predict", rows("share", "1"), `{"predictions": [0.25]}`) },
		func() { f.want("m:predict", rows("share", "3"), `{"predictions": [0.75]}`) })
	together(func() { f.want("m:predict", rows("lookup", "1"), `{"predictions": [20]}`) },
		func() { f.wantError("m:predict", rows("lookup", "7"), 400, "7") })
	f.want("m:predict", `{"inputs": 1}`, `{"outputs": 2.5}`)

	// A signature that changes state is never merged, so it doesn't wait, and never runs twice.
	f = newFixture(t, serving.WithRequestLimits(serving.RequestLimits{RESTTimeout: -1}),
		serving.WithBatching(serving.Batching{Wait: time.Hour}))
	f.save(1)
	f.serve(serving.Model{})
	f.want("m:predict", rows("count", "2"), `{"predictions": [2.0]}`)
	f.want("m:predict", rows("count", "3"), `{"predictions": [5.0]}`)
}
