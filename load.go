package tenon

import (
	"bytes"
	"context"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/internal/telemetry"
	"github.com/tenon-ml/tenon/status"
)

// Load reads the model at a path: a SavedModel's folder or its saved_model.pb, the parent of numbered version folders,
// of which it takes the highest, or a GraphDef file, binary or text. The path may be a URL of package vfs.
//
// It fails if a file is missing or corrupt, or if the default signature needs an op that Tenon lacks. Any other
// signature that can't run does no harm until it is asked for. If a save replaces the model meanwhile, the load
// starts again.
func Load(ctx context.Context, path string, opts ...Option) (*Model, error) {
	if path == "" {
		return nil, status.Errorf(status.InvalidArgument, "the model's path is empty")
	}
	absolute, err := location.Absolute(path) // Files may be read later, when the working folder is another.
	if err != nil {
		return nil, status.Annotate(err, "%s", path)
	}
	return LoadFS(ctx, sandbox.Host{}, location.Slashed(durable.Current(absolute)), opts...)
}

// LoadFS is like [Load] for a model in a file system, such as an [embed.FS].
func LoadFS(ctx context.Context, fsys fs.FS, name string, opts ...Option) (*Model, error) {
	if fsys == nil {
		return nil, status.Errorf(status.InvalidArgument, "the file system is nil")
	}
	const tries = 3
	for range tries {
		var watch savedmodel.Watch
		m, err := load(ctx, fsys, name, opts, func(ctx context.Context, tags []string) (*savedmodel.Model, error) {
			return watch.Read(sandbox.Within(ctx, fsys), name, tags)
		})
		if !watch.Replaced() {
			return m, err
		}
	}
	return nil, status.Errorf(status.Aborted, "%s was replaced during each of %d tries to load it; try again later",
		name, tries)
}

// LoadBytes is like [Load] for the content of a GraphDef, or of a SavedModel without variables and assets.
func LoadBytes(ctx context.Context, data []byte, opts ...Option) (*Model, error) {
	return load(ctx, nil, "", opts, func(_ context.Context, tags []string) (*savedmodel.Model, error) {
		return savedmodel.Parse(bytes.Clone(data), tags)
	})
}

func load(ctx context.Context, fsys fs.FS, name string, opts []Option,
	read func(ctx context.Context, tags []string) (*savedmodel.Model, error),
) (m *Model, err error) {
	defer func(start time.Time) { telemetry.Loaded(start, err) }(time.Now())
	defer ops.Recover(&err)
	var o options
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	if o.threads < 0 {
		return nil, status.Errorf(status.InvalidArgument, "the number of threads is %d, and can't be negative",
			o.threads)
	}
	if err := status.Annotate(ctx.Err(), "the load was stopped"); err != nil {
		return nil, err
	}
	err = o.spans.during(ctx, "tenon.load", func(ctx context.Context) error {
		err := o.spans.during(ctx, "tenon.read", func(ctx context.Context) error {
			saved, err := read(ctx, o.tags)
			if err == nil {
				m, err = newModel(fsys, saved, o)
			}
			return err
		})
		if err != nil {
			return err
		}
		return m.initialize(ctx, o)
	}, slog.String("tenon.model.path", name))
	if err != nil {
		return nil, err
	}
	if served := savedmodel.ServedOf(ctx); served != nil {
		m.open(ctx, served)
	}
	return m, nil
}

func newModel(fsys fs.FS, saved *savedmodel.Model, o options) (*Model, error) {
	source, err := saved.NewSource(kernels.Registry())
	if err != nil {
		return nil, err
	}
	source.Off, source.Limits = o.off, o.limits
	env := ops.Env{Resources: new(resource.Manager), Files: sandbox.New(fsys, saved.Dir, o.folders), Limits: o.limits}
	if o.logger != nil {
		env.Print = func(text string) { o.logger.Info(text) }
		if saved.Version != "" {
			o.logger.Info("loading the highest version", "version", saved.Version, "folder", saved.Dir)
		}
	}
	m := &Model{
		saved: saved, source: source, config: plan.Config{Env: env, Threads: o.threads, Off: o.off},
		checkpoint: savedmodel.NewRestorer(fsys, saved), assets: map[string]*dense.Tensor{},
		declared: saved.Signatures, signatures: map[string]*Signature{}, writing: make(resource.Turns, 1),
		variables: map[*resource.Variable]modelVariable{},
	}
	if saved.Frozen {
		m.declared = map[string]*savedmodel.Signature{defaultKey: saved.Endpoints()}
	}
	for name, path := range saved.Assets {
		m.assets[name] = dense.Scalar(path)
	}
	switch keys := m.Signatures(); {
	case len(o.signatures) > 0 && o.signatures[0] != "":
		m.defaultKey = o.signatures[0]
	case slices.Contains(keys, defaultKey):
		m.defaultKey = defaultKey
	case len(keys) == 1:
		m.defaultKey = keys[0]
	}
	return m, nil
}
