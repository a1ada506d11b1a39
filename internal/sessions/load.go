package sessions

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/status"
)

// Read reads a SavedModel's graph. With nil for the tags it takes the only one, or else that for serving.
func Read(ctx context.Context, path string, tags []string) (*savedmodel.Model, error) {
	if path == "" {
		return nil, status.Errorf(status.NotFound, "the SavedModel's path is empty")
	}
	absolute, err := location.Absolute(path)
	if err != nil {
		return nil, status.Annotate(err, "%s", path)
	}
	m, err := savedmodel.Read(sandbox.Host{Context: ctx}, filepath.ToSlash(durable.Current(absolute)), tags)
	switch {
	case err != nil:
		return nil, err
	case m.Frozen:
		return nil, status.Errorf(status.NotFound, "%s is a GraphDef, and no SavedModel; import it into a graph", m.File)
	case tags != nil && len(tags) == 0 && len(m.Tags) > 0:
		return nil, status.Errorf(status.NotFound, "%s: no graph is without tags; choose from %q", m.File, m.TagSets)
	}
	return m, nil
}

// Load puts a model into an empty graph, and returns a session in which its state is restored and its init ops have
// run. A server must find the model's files under the same paths.
func Load(ctx context.Context, g *graphdef.Graph, m *savedmodel.Model, o Options, options *pb.RunOptions) (
	*Session, error,
) {
	def := &pb.GraphDef{Node: m.Graph.GetNode(), Versions: m.Graph.GetVersions(), Library: new(pb.FunctionDefLibrary)}
	for _, name := range m.FunctionNames() {
		f, err := m.Function(name)
		if err != nil {
			return nil, err
		}
		def.Library.Function = append(def.Library.Function, f)
	}
	s, err := newSession(g, o, sandbox.New(sandbox.Host{}, m.Dir, o.Folders))
	if err != nil {
		return nil, err
	}
	if _, err = g.Import(ctx, def, graphdef.ImportOptions{Empty: true}); err == nil {
		err = s.initialize(ctx, m, options)
	}
	if err != nil {
		_ = s.Close() // The first error is the one to report.
		return nil, status.Annotate(err, "%s", m.File)
	}
	return s, nil
}

func (s *Session) initialize(ctx context.Context, m *savedmodel.Model, options *pb.RunOptions) error {
	here, isLocal := s.runtime.(*local)
	if m.Checkpoint != "" && m.Saver != nil && (m.Untraced != "" || !isLocal) {
		paths := map[string]string{m.Saver.FilenameTensor: m.Checkpoint}
		maps.Copy(paths, m.Assets)
		if err := s.runWithPaths(ctx, paths, []string{m.Saver.RestoreOp}, options); err != nil {
			return status.Annotate(err, "the restore op")
		}
	}
	if isLocal {
		err := s.do(ctx, options.GetTimeoutInMs(), func(ctx context.Context) error { return here.restore(ctx, s.graph, m) })
		if err != nil {
			return err
		}
	}
	if len(m.InitOps) == 0 {
		return nil
	}
	return status.Annotate(s.runWithPaths(ctx, m.Assets, m.InitOps, options), "the init op")
}

func (s *Session) runWithPaths(ctx context.Context, paths map[string]string, targets []string,
	options *pb.RunOptions,
) error {
	feeds := slices.Sorted(maps.Keys(paths))
	ends, err := s.Resolve(Request{Feeds: feeds, Targets: targets})
	if err != nil {
		return err
	}
	var values []*dense.Tensor
	for _, name := range feeds {
		values = append(values, dense.Scalar(paths[name]))
	}
	_, err = s.Run(ctx, ends, values, options, nil)
	return err
}

// Resolve finds tensors and nodes by their names.
func (s *Session) Resolve(r Request) (e Ends, err error) {
	ends := make([]graphdef.Output, len(r.Feeds)+len(r.Fetches))
	for i, name := range slices.Concat(r.Feeds, r.Fetches) {
		if ends[i], err = s.graph.Tensor(name); err != nil {
			return e, err
		}
	}
	e.Feeds, e.Fetches = ends[:len(r.Feeds)], ends[len(r.Feeds):]
	for _, name := range r.Targets {
		node, _ := graphdef.SplitInput(name)
		if e.Targets = append(e.Targets, s.graph.Node(node)); s.graph.Node(node) == nil {
			return e, status.Errorf(status.NotFound, "the graph has no node %q to run", name)
		}
	}
	return e, nil
}

// restore reads the checkpoint straight into the variables and the tables, which spares the restore op's copies.
func (l *local) restore(ctx context.Context, g *graphdef.Graph, m *savedmodel.Model) error {
	names := slices.Sorted(maps.Keys(m.VariableKeys))
	for _, table := range m.Tables {
		names = append(names, table.Node)
	}
	var targets []savedmodel.Target
	for _, name := range names {
		n := g.Node(name)
		handle, err := l.handle(ctx, n)
		if err != nil {
			return status.Annotate(err, "restoring %q", name)
		}
		targets = append(targets, savedmodel.Target{Node: n.Signature(), Handle: handle})
	}
	return savedmodel.NewRestorer(sandbox.Host{}, m).RestoreIn(ctx, *l.envs[0], l.config.Threads, targets)
}

// handle returns the resource that a node names.
func (l *local) handle(ctx context.Context, n *graphdef.Node) (*dense.Tensor, error) {
	if err := n.Err(); err != nil {
		return nil, err
	}
	home, err := l.env(n.Def().GetDevice())
	if err != nil {
		return nil, err
	}
	k, err := kernels.Registry().Build(n.Signature())
	if err != nil {
		return nil, err
	}
	operands := make([]*dense.Tensor, len(n.Inputs()))
	for i, from := range n.Inputs() {
		if operands[i], err = n.Graph().Evaluate(ctx, from); operands[i] == nil {
			return nil, cmp.Or(err, status.Errorf(status.Unimplemented, "its input %q is not a constant", from))
		}
	}
	env := *home
	env.Context = ctx
	handles, err := ops.Eval(k, &env, pool.NewTeam(1), operands...)
	if err != nil {
		return nil, err
	}
	return handles[0], nil
}
