package faults

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestACrowdSharesOneModel(t *testing.T) {
	const crowd, sizes = 64, 6
	watchLeaks(t)
	versions := [2]network{newNetwork(0), newNetwork(1)}
	steady, changing := versions[0].saved(t), versions[1].saved(t)
	var inputs, want, wantOther [sizes]tenon.Tensors
	for i := range sizes {
		inputs[i], want[i], wantOther[i] = batch(1+i*i), answer(t, steady, 1+i*i), answer(t, changing, 1+i*i)
	}
	var shared atomic.Pointer[tenon.Model]
	shared.Store(must(tenon.Load(t.Context(), steady, tenon.WithSignatures())))
	wantRight := func(got tenon.Tensors, err error, i int) {
		if !allSame(got, want[i]) {
			t.Errorf("got %v or a wrong answer", err)
		}
	}
	run := func(i int, _ *rand.Rand) {
		got, err := shared.Load().Run(t.Context(), inputs[i])
		wantRight(got, err, i)
	}
	acts := []func(i int, rng *rand.Rand){
		run, run, run, run, run, run, run, run, run,
		func(i int, rng *rand.Rand) { // A run that may be stopped.
			ctx, stop := endingWithin(t, rng, time.Millisecond)
			defer stop()
			if got, err := shared.Load().Run(ctx, inputs[i]); status.CodeOf(err) != status.Cancelled {
				wantRight(got, err, i)
			}
		},
		func(i int, _ *rand.Rand) { // A call from a context that is then closed.
			c := eager.NewContext(eager.Config{})
			s := c.NewScope(t.Context()).WithExecutor(eager.NewExecutor(2))
			out := must(must(shared.Load().Signature(t.Context(), "")).Call(s, map[string]eager.Operand{"x": inputs[i]["x"]}))
			y, err := out["y"].Value()
			wantRight(tenon.Tensors{"y": y}, err, i)
			statustest.Want(t, c.Close(), status.OK)
		},
		func(int, *rand.Rand) { // A read of the weights, which runs may be packing.
			for _, v := range shared.Load().Variables() {
				s := eager.NewScope(t.Context())
				if !same(must(v.Read(s).Value()), must(versions[0].variables[v.Name()].Read(s).Value())) {
					t.Errorf("%s has changed", v.Name())
				}
			}
		},
		func(int, *rand.Rand) { shared.Store(must(tenon.Load(t.Context(), steady, tenon.WithSignatures()))) },
		func(int, *rand.Rand) {
			r := must(checkpoint.Open(t.Context(), steady+"/variables/variables"))
			must(r.Read(r.Entries()[0].Key))
			statustest.Want(t, r.Close(), status.OK)
		},
	}
	acts = append(acts, replacing(t, versions, changing, func(model *tenon.Model, i int) {
		if got, err := model.Run(t.Context(), inputs[i]); !allSame(got, want[i]) && !allSame(got, wantOther[i]) {
			t.Errorf("a model that was being replaced gave %v or a mixed answer", err)
		}
	})...)
	var all sync.WaitGroup
	for member := range crowd {
		all.Go(func() {
			rng := random(member)
			for range 4 * *scale {
				acts[rng.IntN(len(acts))](rng.IntN(sizes), rng)
			}
		})
	}
	all.Wait()
	t.Logf("%d calls", crowd*4**scale)
}

// replacing returns acts that save to one folder and load from it. They overlap only where folders can be exchanged.
func replacing(t *testing.T, versions [2]network, dir string, check func(*tenon.Model, int)) []func(int, *rand.Rand) {
	var turns sync.RWMutex
	return []func(int, *rand.Rand){
		func(i int, _ *rand.Rand) {
			if runtime.GOOS == "windows" {
				turns.Lock()
				defer turns.Unlock()
			}
			statustest.Want(t, versions[i%2].saveModel(t.Context(), dir), status.OK)
		},
		func(i int, _ *rand.Rand) {
			turns.RLock()
			defer turns.RUnlock()
			if model, err := tenon.Load(t.Context(), dir); err == nil {
				check(model, i)
			} else {
				statustest.Want(t, err, status.Aborted, "replaced")
			}
		},
	}
}

// interrupted calls a function before each file is opened.
type interrupted struct {
	fs.FS
	before func(name string)
}

func (f interrupted) Open(name string) (fs.File, error) {
	f.before(name)
	return f.FS.Open(name)
}

func TestALoadNeverMixesTwoSaves(t *testing.T) {
	dirs := [2]string{newNetwork(0).saved(t), newNetwork(1).saved(t)}
	for _, at := range []string{"variables/variables.index", "variables/variables.data-00000-of-00001"} {
		for _, saves := range []int{1, 99} {
			files, done := inMemory(dirs[0]), 0
			model, err := tenon.LoadFS(t.Context(), interrupted{files, func(name string) {
				if name == at && done < saves {
					done++
					maps.Copy(files.MapFS, inMemory(dirs[done%2]).MapFS)
					files.MapFS["saved_model.pb"].ModTime = time.Unix(int64(done), 0)
				}
			}}, ".")
			if saves > 1 {
				statustest.Want(t, err, status.Aborted, "replaced")
			} else if !allSame(must(must(model, err).Run(t.Context(), batch(1))), answer(t, dirs[1], 1)) {
				t.Errorf("a save before %s was opened gave a mixed model", at)
			}
		}
	}
}
