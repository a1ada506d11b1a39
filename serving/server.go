// Package serving serves models with TensorFlow Serving's REST and gRPC protocols, so that its clients work unchanged.
//
//	server := serving.New()
//	defer server.Close()
//	err := server.Configure(ctx, serving.Model{Name: "resnet", BasePath: "/models/resnet"})
//	mux.Handle("/v1/", server)
//	server.RegisterGRPC(grpcServer)
//
// The server opens no port itself. Its counters and histograms are in package metrics, under TensorFlow Serving's
// names. docs/serving.md describes the protocols, and the command "tenon serve".
package serving

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/serve/config"
	"github.com/tenon-ml/tenon/internal/serve/flow"
	"github.com/tenon-ml/tenon/internal/serve/repository"
	"github.com/tenon-ml/tenon/internal/serve/servable"
	"github.com/tenon-ml/tenon/status"
)

// Model says what to serve under a name. At most one of Latest, All and Versions may be set, and with none the highest
// version is served.
type Model struct {
	Name string
	// BasePath is the folder, or the URL of package vfs, that holds a SavedModel's folder for each version, named by
	// its number.
	BasePath string
	// Latest is how many of the highest versions to serve.
	Latest int
	// All serves every version.
	All bool
	// Versions, unless nil, lists those to serve.
	Versions []int64
	// Labels gives names to versions. A label moves only once its new version is loaded, and keeps that loaded.
	Labels map[string]int64
}

// ReadConfig reads the models from a file in the format of TensorFlow Serving's --model_config_file.
func ReadConfig(ctx context.Context, name string) ([]Model, error) {
	list, _, err := config.ReadModels(ctx, name)
	if err != nil {
		return nil, err
	}
	models := make([]Model, len(list))
	for i, m := range list {
		models[i] = Model(m)
	}
	return models, nil
}

// Server answers requests for a list of models, and keeps each in step with its base path. It is an [http.Handler]
// for the paths under /v1/, and is safe for concurrent use.
type Server struct {
	options
	meters *meters
	models atomic.Pointer[map[string]*model] // Never modified.

	mu       sync.Mutex
	removed  []*model // The latest, whose status can still be asked for.
	closed   bool
	started  bool
	stopping sync.WaitGroup
}

// model is a name that is being served. Each has a queue and a watcher of its own, so none holds up another.
type model struct {
	name     string
	gate     *flow.Gate
	versions *repository.Model[*servable.Version]
	cells    cells
}

// New returns a server without models. It must be closed.
func New(opts ...Option) *Server {
	s := &Server{options: newOptions(opts), meters: sharedMeters()}
	s.models.Store(&map[string]*model{})
	return s
}

// Configure replaces the list of models. If the list itself is faulty, nothing changes.
//
// It returns once each model's versions have been tried, or ctx ends, with the faults of all that are not as asked.
// Whatever the error, the rest are served, loads go on, and what failed is tried again. A base path that has no
// versions yet is no fault.
func (s *Server) Configure(ctx context.Context, models ...Model) error {
	list := make([]config.Model, len(models))
	for i, m := range models {
		list[i] = config.Model(m)
	}
	return s.configure(ctx, list)
}

func (s *Server) configure(ctx context.Context, list []config.Model) error {
	outcomes, err := s.replace(list)
	if err != nil {
		return err
	}
	var faults []error
	for i, outcome := range outcomes {
		select {
		case err = <-outcome:
		case <-ctx.Done():
			if err = status.Annotate(ctx.Err(), "model %q is still loading", list[i].Name); len(outcome) > 0 {
				err = <-outcome
			}
		}
		if err != nil {
			faults = append(faults, err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.started = true; len(faults) == 1 {
		return faults[0]
	}
	return errors.Join(faults...)
}

func (s *Server) replace(list []config.Model) (outcomes []<-chan error, err error) {
	if err := config.Check(list); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, status.Errorf(status.FailedPrecondition, "the server is closed")
	}
	old, next := maps.Clone(*s.models.Load()), map[string]*model{}
	for _, spec := range list {
		m := old[spec.Name]
		if delete(old, spec.Name); m == nil {
			m = s.newModel(spec.Name)
		}
		next[spec.Name], outcomes = m, append(outcomes, m.versions.Update(spec))
	}
	s.models.Store(&next)
	s.remove(old)
	return outcomes, nil
}

func (s *Server) newModel(name string) *model {
	m := &model{name: name, gate: flow.NewGate(s.limits.Running, s.limits.Waiting, 4*int64(s.limits.BodyBytes))}
	load := func(ctx context.Context, number int64, folder string, replacing bool) (*servable.Version, error) {
		source := servable.Source{Name: name, Number: number, Folder: folder, Gate: m.gate, Complete: replacing}
		return servable.Load(ctx, source, &s.versions)
	}
	m.versions = repository.Watch(name, s.watch, load, s.versions.Log)
	return m
}

func (s *Server) remove(models map[string]*model) {
	const remembered = 64
	for _, m := range models {
		done := m.versions.Stop()
		s.stopping.Go(func() { <-done })
		s.removed = append(s.removed, m)
	}
	s.removed = slices.Delete(s.removed, 0, max(len(s.removed)-remembered, 0))
}

// Ready reports whether the server should be sent requests: Configure has returned once, and some model has a version
// unless there are no models. It is for a readiness probe.
func (s *Server) Ready() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	models := *s.models.Load()
	ready := len(models) == 0
	for _, m := range models {
		ready = ready || m.versions.Available()
	}
	return ready && s.started && !s.closed
}

// Close ends any loads and unloads every model. Requests that are under way are still answered. Later calls do
// nothing.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	s.remove(*s.models.Swap(&map[string]*model{}))
	s.mu.Unlock()
	s.stopping.Wait()
	return nil
}

// status answers ModelService.GetModelStatus. As in TensorFlow Serving, a label is ignored.
func (s *Server) status(c *call) (*spb.GetModelStatusResponse, error) {
	m := c.model
	if m == nil {
		s.mu.Lock()
		for _, removed := range s.removed {
			if removed.name == c.name {
				m = removed
			}
		}
		s.mu.Unlock()
	}
	var all []*spb.ModelVersionStatus
	if m != nil {
		all = slices.DeleteFunc(m.versions.Status(), func(v *spb.ModelVersionStatus) bool {
			return c.choice.ByNumber && v.Version != c.choice.Number
		})
	}
	switch {
	case len(all) > 0:
		return &spb.GetModelStatusResponse{ModelVersionStatus: all}, nil
	case c.name == "":
		return nil, errNoName()
	case c.choice.ByNumber:
		return nil, status.Errorf(status.NotFound, "Could not find version %d of model %s", c.choice.Number, c.name)
	}
	return nil, status.Errorf(status.NotFound, "Could not find any versions of model %s", c.name)
}

func errNoName() error { return invalid("Missing model name in request.") }

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
