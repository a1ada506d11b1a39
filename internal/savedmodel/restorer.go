package savedmodel

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/status"
)

// Target is a resource that may have a stored value, and the node that names it.
type Target struct {
	Node   *ops.Node
	Handle *dense.Tensor
}

// Restorer reads from a model's checkpoint only what is asked for, and each thing once. It holds no file open, and is
// safe for concurrent use.
type Restorer struct {
	fsys      fs.FS
	prefix    string
	variables map[resource.Name]Source
	tables    map[resource.Name]Table

	mu       sync.Mutex
	verified bool   // The checkpoint's files have been seen to be there.
	digest   uint64 // Of the checkpoint as it was then.
	restored map[any]bool
}

// NewRestorer returns the restorer of a model that was read from fsys.
func NewRestorer(fsys fs.FS, m *Model) *Restorer {
	r := &Restorer{
		fsys: fsys, prefix: m.Checkpoint, restored: map[any]bool{},
		variables: map[resource.Name]Source{}, tables: map[resource.Name]Table{},
	}
	tables := map[string]Table{}
	for _, table := range m.Tables {
		tables[table.Node] = table
	}
	for _, def := range m.Graph.GetNode() {
		if source, ok := m.VariableKeys[def.GetName()]; ok {
			r.variables[resourceName(def.GetName(), def.GetAttr())] = source
		} else if table, ok := tables[def.GetName()]; ok {
			r.tables[resourceName(def.GetName(), def.GetAttr())] = table
		}
	}
	return r
}

// resourceName is the same for all the nodes that share a resource.
func resourceName(node string, attrs map[string]*pb.AttrValue) resource.Name {
	return resource.Name{
		Container: string(attrs["container"].GetS()),
		Shared:    cmp.Or(string(attrs["shared_name"].GetS()), node),
	}
}

// Restore gives the targets their stored values: variables itself, and tables through fill, which any member of the
// team may call. If the team is stopped, some are left for the next call.
func (r *Restorer) Restore(
	ctx context.Context, targets []Target, team *pool.Team, fill func(table, keys, values *dense.Tensor) error,
) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var pending []Target
	seen := map[any]bool{}
	for _, t := range targets {
		name, key := resourceName(t.Node.Name, t.Node.Attrs()), t.Handle.Boxed()
		_, isVariable := r.variables[name]
		_, isTable := r.tables[name]
		if (isVariable || isTable) && !r.restored[key] && !seen[key] {
			pending, seen[key] = append(pending, t), true
		}
	}
	if r.prefix == "" || r.fsys == nil || r.verified && len(pending) == 0 {
		return nil
	}
	reader, err := bundle.Open(sandbox.Within(ctx, r.fsys), r.prefix)
	if err != nil {
		return err
	}
	defer reader.Close() //nolint:errcheck // It was only read.
	if r.verified && reader.Digest() != r.digest {
		return status.Errorf(status.FailedPrecondition,
			"the checkpoint %s has been replaced since the model was loaded; load the model again", r.prefix)
	}
	r.verified, r.digest = true, reader.Digest()
	if !location.IsLocal(r.prefix) {
		key := func(t Target) string { return r.variables[resourceName(t.Node.Name, t.Node.Attrs())].Key }
		slices.SortFunc(pending, func(a, b Target) int { return reader.Compare(key(a), key(b)) })
	}
	faults, done := make([]error, len(pending)), make([]bool, len(pending))
	team.For(len(pending), func(_, i int) {
		faults[i] = status.Annotate(r.restore(reader, pending[i], fill), "restoring %q", pending[i].Node.Name)
		done[i] = faults[i] == nil
	})
	for i, t := range pending {
		r.restored[t.Handle.Boxed()] = done[i]
	}
	return cmp.Or(faults...)
}

// RestoreIn is Restore on some threads, and fills tables with the op for that.
func (r *Restorer) RestoreIn(ctx context.Context, env ops.Env, threads int, targets []Target) error {
	team := pool.NewTeam(threads)
	env.Context = ctx
	team.Begin(ctx.Done())
	defer team.End()
	err := r.Restore(ctx, targets, team, func(table, keys, values *dense.Tensor) error {
		n, err := ops.NewNode("restore", "LookupTableImportV2",
			ops.Attrs{"Tin": keys.DType(), "Tout": values.DType()}.Encode())
		if err != nil {
			return err
		}
		k, err := kernels.Registry().Build(n)
		if err == nil {
			_, err = ops.Eval(k, &env, pool.NewTeam(1), table, keys, values)
		}
		return err
	})
	if team.Stopped() {
		return status.Annotate(ctx.Err(), "the load was stopped")
	}
	return err
}

func (r *Restorer) restore(from *bundle.Reader, t Target, fill func(table, keys, values *dense.Tensor) error) error {
	name := resourceName(t.Node.Name, t.Node.Attrs())
	v, isVariable := t.Handle.Boxed().(*resource.Variable)
	if !isVariable {
		table := r.tables[name]
		keys, err := from.ReadSlice(table.Keys.Key, table.Keys.Slice)
		if err != nil {
			return err
		}
		values, err := from.ReadSlice(table.Values.Key, table.Values.Slice)
		if err != nil {
			return err
		}
		return fill(t.Handle, keys, values)
	}
	source := r.variables[name]
	value, err := from.ReadSlice(source.Key, source.Slice)
	if err != nil {
		return err
	}
	if t.Node.Op() == "VarHandleOp" && !v.Shape().Compatible(value.Shape()) {
		return status.Errorf(status.InvalidArgument, "the graph wants %v %v, and the checkpoint has %v under %q; "+
			"are they of one model?", v.DType(), v.Shape(), value, source.Key)
	}
	return v.Adopt(value)
}
