package serving_test

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/serve/servetest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/internal/tfrecord"
	"github.com/tenon-ml/tenon/serving"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

func TestNoRequestFailsDuringSwaps(t *testing.T) {
	f := newFixture(t, serving.WithBatching(serving.Batching{}))
	f.save(1)
	f.serve(serving.Model{})
	var done atomic.Bool
	var clients sync.WaitGroup
	for client := range 4 {
		clients.Go(func() {
			for last := 1.0; !done.Load(); time.Sleep(100 * time.Microsecond) {
				code, text := f.ask(t.Context(), "m:predict", fmt.Sprintf(`{"instances": [%d, 0]}`, 2*client))
				var y, version float64
				_, err := fmt.Sscanf(text, `{"predictions": [%f, %f]}`, &y, &version)
				if code != 200 || err != nil || version < last || y != version+float64(client) {
					t.Errorf("after version %v, client %d got %d %s", last, client, code, text)
					return
				}
				last = version
			}
		})
	}
	for version := 2; version <= 5; version++ {
		f.save(version)
		servetest.Eventually(t, "it is served", func() bool {
			return strings.HasPrefix(f.states(), fmt.Sprintf("%d:AVAILABLE", version))
		})
		sure(0, os.RemoveAll(f.folder(version-1)))
	}
	done.Store(true)
	clients.Wait()
	f.await("5:AVAILABLE 4:END 3:END 2:END 1:END")
}

func TestAnOldVersionFinishesItsRequests(t *testing.T) {
	f := newFixture(t)
	f.save(1)
	f.serve(serving.Model{})
	body, sender := io.Pipe()
	w := httptest.NewRecorder()
	var request sync.WaitGroup
	request.Go(func() { f.ServeHTTP(w, httptest.NewRequest("POST", "/v1/models/m:predict", body)) })
	sure(io.WriteString(sender, `{"instances": [0]}`))
	f.save(2)
	f.await("2:AVAILABLE 1:UNLOADING")
	sure(0, f.Close())
	sure(0, sender.Close())
	if request.Wait(); w.Body.String() != "{\"predictions\": [1.0]}\n" {
		t.Errorf("got %s", w.Body)
	}
	f.await("2:END 1:END")
	statustest.Want(t, f.configure(serving.Model{}), status.FailedPrecondition, "closed")
}

func TestABadVersionNeverDisplacesAGoodOne(t *testing.T) {
	const weights = "/variables/variables.data-00000-of-00001"
	f, whole := newFixture(t), t.TempDir()+"/model"
	f.save(1)
	f.serve(serving.Model{})
	servetest.HalfPlus(t, whole, 2, 10_000)
	graph, data := sure(os.ReadFile(whole+"/saved_model.pb")), sure(os.ReadFile(whole+weights))
	flipped := append([]byte{}, data...)
	flipped[len(data)/2]++
	for _, step := range []struct {
		name    string
		content []byte
	}{
		{"/saved_model.pb", graph[:len(graph)/2]},
		{"/saved_model.pb", graph},
		{"/variables/variables.index", sure(os.ReadFile(whole + "/variables/variables.index"))},
		{weights, data[:100]},
		{weights, flipped},
	} {
		failures := f.logged("can't load")
		servetest.Write(t, f.folder(2)+step.name, step.content)
		servetest.Eventually(t, "it is tried", func() bool { return f.logged("can't load") > failures })
		f.wantVersion("m", 1)
	}
	// The next content has the same size, and must not have the same time too.
	sure(0, os.Chtimes(f.folder(2)+weights, time.Time{}, time.Unix(1e9, 0)))
	f.await("2:END:DATA_LOSS 1:AVAILABLE")
	servetest.Write(t, f.folder(2)+weights, data)
	f.await("2:AVAILABLE 1:END")
	f.wantVersion("m", 2)

	sure(0, os.RemoveAll(f.folder(2)))
	f.await("2:END 1:AVAILABLE")
	servetest.HalfPlus(t, f.folder(1), 7, 2)
	servetest.Eventually(t, "changed files are loaded", func() bool {
		_, text := f.ask(t.Context(), "m:predict", `{"instances": [0]}`)
		return text == `{"predictions": [7.0]}`
	})
	sure(0, os.RemoveAll(f.folder(1)))
	servetest.Eventually(t, "the empty folder is seen", func() bool { return f.logged("waiting for a version") > 0 })
	f.wantVersion("m", 7)
	sure(0, os.RemoveAll(f.base))
	servetest.Eventually(t, "the missing folder is seen", func() bool { return f.logged("can't look") > 0 })
	f.wantVersion("m", 7)
}

func TestAVersionWaitsForItsAssets(t *testing.T) {
	f, staged := newFixture(t), t.TempDir()+"/model"
	f.save(1)
	f.serve(serving.Model{})
	sure(0, os.CopyFS(staged, os.DirFS("../testdata/savedmodels/stateful")))
	sure(0, os.Rename(staged+"/assets", staged+".assets"))
	sure(0, os.Rename(staged, f.folder(2)))
	f.await("2:END:NOT_FOUND 1:AVAILABLE")
	sure(0, os.Rename(staged+".assets", f.folder(2)+"/assets"))
	f.await("2:AVAILABLE 1:END")
}

func TestAFailureIsRetriedSoOften(t *testing.T) {
	for _, polling := range []time.Duration{0, time.Millisecond} {
		f := newFixture(t, serving.WithRetries(2, 0), serving.WithPolling(polling))
		f.save(1)
		servetest.Write(t, f.folder(2)+"/saved_model.pb", []byte("<html>"))
		if err := f.configure(serving.Model{}); err == nil || !strings.Contains(err.Error(), `model "m": version 2`) {
			t.Errorf("got %v", err)
		}
		f.wantVersion("m", 1)
		servetest.Eventually(t, "it is retried", func() bool { return f.logged("can't load") >= 3 })
		if time.Sleep(50 * time.Millisecond); f.logged("can't load") != 3 {
			t.Errorf("it was tried %d times", f.logged("can't load"))
		}
	}
}

func TestPoliciesAndLabels(t *testing.T) {
	f := newFixture(t)
	f.save(1, 2, 3)
	f.serve(serving.Model{Latest: 2})
	f.await("3:AVAILABLE 2:AVAILABLE")
	f.serve(serving.Model{All: true, Labels: map[string]int64{"stable": 1}})
	f.await("3:AVAILABLE 2:AVAILABLE 1:AVAILABLE")
	f.wantVersion("m", 3)
	f.wantVersion("m/versions/2", 2)
	f.wantVersion("m/labels/stable", 1)

	err := f.configure(serving.Model{Labels: map[string]int64{"stable": 4, "new": 4}})
	statustest.Want(t, err, status.FailedPrecondition, `the label "new" can't point at version 4`)
	f.await("3:AVAILABLE 2:END 1:AVAILABLE")
	f.wantVersion("m/labels/stable", 1)
	f.wantError("m/labels/new:predict", "{}", 400, "Unrecognized")
	f.save(4)
	f.await("4:AVAILABLE 3:END 2:END 1:END")
	f.wantVersion("m/labels/stable", 4)

	f.serve(serving.Model{Versions: []int64{2, 1, 2}})
	f.await("4:END 3:END 2:AVAILABLE 1:AVAILABLE")
	statustest.Want(t, f.configure(serving.Model{Versions: []int64{9}}), status.NotFound, "no version 9")
	f.await("4:END 3:END 2:AVAILABLE 1:END")
	f.serve(serving.Model{Versions: []int64{}})
	f.await("4:END 3:END 2:END 1:END")

	f = newFixture(t, serving.WithEarlyLabels())
	f.serve(serving.Model{Labels: map[string]int64{"new": 4}})
	f.wantError("m/labels/new:predict", "{}", 404, "Specific(m, 4)")
}

func TestALabelDoesNotUndoARollback(t *testing.T) {
	f := newFixture(t)
	f.save(1, 2)
	labels := map[string]int64{"canary": 2}
	f.serve(serving.Model{Labels: labels})
	f.serve(serving.Model{Versions: []int64{1}, Labels: labels})
	f.wantVersion("m", 1)
	f.wantVersion("m/labels/canary", 2)

	f.serve(serving.Model{Labels: labels})
	f.wantVersion("m", 2)
	sure(0, os.Rename(f.folder(2), f.base+"/.gone"))
	f.serve(serving.Model{Labels: labels})
	f.wantVersion("m", 1)
	f.wantVersion("m/labels/canary", 2)
}

func TestTheBasePathIsExplained(t *testing.T) {
	f := newFixture(t)
	servetest.Zoo(t, f.base)
	statustest.Want(t, f.configure(serving.Model{}), status.FailedPrecondition, "is itself a model")
	sure(0, os.Remove(f.base+"/saved_model.pb"))
	servetest.Zoo(t, f.base+"/v1\nlevel=ERROR")
	if f.serve(serving.Model{}); f.Ready() {
		t.Error("a server without a version is ready")
	}
	f.save(1)
	if f.await("1:AVAILABLE"); !f.Ready() || f.logged(`name="v1\nlevel=ERROR"`) != 1 {
		t.Errorf("ready is %v, and the log is:\n%s", f.Ready(), f.log.String())
	}
}

// stalling is a store whose files can't be read.
type stalling struct{ vfs.FileSystem }

func (stalling) Open(ctx context.Context, _ string) (vfs.Reader, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

var stalled = sync.OnceValue(func() error { return vfs.Register("stalled", stalling{vfs.NewMemory()}) })

func TestOneBadModelNeverBlocksTheOthers(t *testing.T) {
	f := newFixture(t)
	sure(0, stalled())
	servetest.Zoo(t, "stalled://bucket/m/1")
	servetest.HalfPlus(t, "ram://serving/good/1", 5, 1)
	ctx, cancel := context.WithCancel(t.Context())
	outcome := make(chan error)
	good := serving.Model{Name: "good", BasePath: "ram://serving/good"}
	go func() {
		outcome <- f.Configure(ctx, serving.Model{Name: "m", BasePath: "stalled://bucket/m"},
			serving.Model{Name: "absent", BasePath: f.base + "/absent"}, good)
	}()
	f.await("1:LOADING")
	servetest.Eventually(t, "the good one is loaded", func() bool { return f.logged("msg=loaded model=good") > 0 })
	f.wantVersion("good", 5)
	cancel()
	statustest.Want(t, <-outcome, status.Cancelled, `model "m" is still loading`)

	// Another base path ends the stalled load, and replaces a version with the same number.
	f.save(1)
	good.BasePath = f.base
	sure(0, f.Configure(t.Context(), serving.Model{Name: "m", BasePath: f.base}, good))
	f.wantVersion("m", 1)
	f.wantVersion("good", 1)

	statustest.Want(t, f.Configure(t.Context(), good, good), status.InvalidArgument, "twice")
	f.wantVersion("m", 1)
	sure(0, f.Configure(t.Context(), good))
	f.wantError("m:predict", "{}", 404, "Latest(m)")
	f.await("1:END")
}

// panicking is a store that can neither open a file of warm-up requests nor list a folder named so.
type panicking struct{ vfs.FileSystem }

func (p panicking) Open(ctx context.Context, name string) (vfs.Reader, error) {
	if strings.Contains(name, "warmup") {
		panic("in opening")
	}
	return p.FileSystem.Open(ctx, name)
}

func (p panicking) List(ctx context.Context, name string) ([]vfs.Info, error) {
	if strings.Contains(name, "warmup") {
		panic("in listing")
	}
	return p.FileSystem.List(ctx, name)
}

var panicked = sync.OnceValue(func() error { return vfs.Register("panics", panicking{vfs.NewMemory()}) })

func TestAPanicFailsOnlyItsLoad(t *testing.T) {
	f := newFixture(t)
	sure(0, panicked())
	servetest.Zoo(t, "panics://bucket/m/1")
	f.save(1)
	for base, part := range map[string]string{"panics://bucket/m": "in opening", "panics://bucket/warmup": "in listing"} {
		err := f.Configure(t.Context(), serving.Model{Name: "m", BasePath: f.base},
			serving.Model{Name: "n", BasePath: base})
		statustest.Want(t, err, status.Internal, part)
		f.wantVersion("m", 1)
	}
}

func warmups(logs ...string) (file []byte) {
	for _, text := range logs {
		var log spb.PredictionLog
		sure(0, prototext.Unmarshal([]byte(text), &log))
		file = tfrecord.Append(file, sure(proto.Marshal(&log)))
	}
	return file
}

func TestWarmUp(t *testing.T) {
	const name = "/assets.extra/tf_serving_warmup_requests"
	const count = `predict_log { request { model_spec { signature_name: "count" }
		inputs { key: "x" value { dtype: DT_FLOAT tensor_shape { dim { size: 1 } } float_val: 5 } } } }`
	for times, total := range []string{"0.0", "10.0", "20.0"} {
		f := newFixture(t, serving.WithWarmup(times))
		f.save(1)
		servetest.Write(t, f.folder(1)+name, warmups(count, count))
		f.serve(serving.Model{})
		f.want("m:predict", `{"signature_name": "count", "inputs": [0]}`, `{"outputs": [`+total+`]}`)
	}

	f := newFixture(t, serving.WithPolling(0))
	servetest.Zoo(t, f.folder(1))
	regress := `regress_log { request { model_spec { signature_name: "regress" } ` + input + ` } }`
	good := warmups(regress, strings.ReplaceAll(regress, "regress", "classify"),
		`multi_inference_log { request { `+tasks+input+` } }`)
	for content, part := range map[string]string{
		string(good[:len(good)-1]):                       name + ": the last record is cut short",
		string(warmups(count)):                           `"count" not found`,
		string(warmups("")):                              "want a PredictionLog with",
		string(tfrecord.Append(nil, []byte("\xff"))):     "not a PredictionLog",
		strings.Repeat(string(warmups(regress)), 1000+1): "at most 1000",
	} {
		servetest.Write(t, f.folder(1)+name, []byte(content))
		if err := f.configure(serving.Model{}); err == nil || !strings.Contains(err.Error(), part) || f.Ready() {
			t.Errorf("got %v, want %q", err, part)
		}
	}
	servetest.Write(t, f.folder(1)+name, good)
	f.serve(serving.Model{})
}

func TestReadConfig(t *testing.T) {
	f := newFixture(t)
	f.save(1, 2, 3)
	name := f.base + "/.models"
	_, err := serving.ReadConfig(t.Context(), name)
	statustest.Want(t, err, status.NotFound, ".models")
	servetest.Write(t, name, fmt.Appendf(nil, `model_config_list { config { name: "m" base_path: %q
		model_version_policy { specific { versions: [1, 2] } } } }`, f.base))
	sure(0, f.Configure(t.Context(), sure(serving.ReadConfig(t.Context(), name))...))
	f.await("2:AVAILABLE 1:AVAILABLE")
}
