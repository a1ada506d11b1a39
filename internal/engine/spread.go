package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tenon-ml/tenon/internal/dataflow"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fanout"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/partition"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/rendezvous"
)

// spread is a function that has been cut into a piece for each CPU that it uses.
type spread struct {
	*partition.Pieces
	outputs     []*place
	executables []*dataflow.Executable // Nil if one plan can do the work of all the pieces.
}

// spreadOver runs a function on the CPUs that its devices have come to. The nodes that name none are on p.
func (f *Callable) spreadOver(s *Scope, p *place, named []*place, args []*Handle) ([]*Handle, error) {
	inputs := slices.Concat(args, f.captures)
	sp, err := f.cut(s.ctx, p, named, inputs)
	if err != nil {
		return nil, err
	}
	run := func(inputs []*Handle) ([]*Handle, error) { return sp.run(s, inputs) }
	if sp.executables == nil {
		compiled, err := f.planOn(s, p)
		if err != nil {
			return nil, err
		}
		run = func(inputs []*Handle) ([]*Handle, error) {
			return s.runHere(p, compiled.Run, inputs[:len(args)], len(f.node.Out))
		}
	}
	return s.dispatch(called, p, inputs, f.node.Out, func(inputs []*Handle) ([]*Handle, error) {
		results, err := run(inputs)
		for i, h := range results {
			h.state = sp.outputs[i].state
		}
		return results, err
	})
}

func (f *Callable) cut(ctx context.Context, p *place, named []*place, inputs []*Handle) (*spread, error) {
	const mostKept = 16
	c, packed := f.context, false
	where := make([]partition.Input, len(inputs))
	for i, h := range inputs {
		for _, part := range h.Parts() {
			where[i].Parts, packed = append(where[i].Parts, c.placeOf(part).text), true
		}
		if isResource(h) {
			where[i].Device = c.placeOf(h).text
		}
	}
	full := make(map[string]string, len(named))
	for i, q := range named {
		full[f.devices[i]] = q.text
	}
	key := fmt.Sprint(p.label.Load().text, full, where)
	f.mu.Lock()
	defer f.mu.Unlock()
	if sp := f.spreads[key]; sp != nil {
		return sp, nil
	}
	options, library := partition.Options{Default: p.text, Limits: c.config.Env.Limits}, withDevices(f.library, full)
	for _, cpu := range c.cpus {
		options.Devices = append(options.Devices, partition.Device{Name: cpu.text, Incarnation: 1})
	}
	def, _ := library(f.node.Op())
	pieces, err := partition.Function(def, f.node.Attrs(), library, where, options)
	if err != nil {
		return nil, err
	}
	sp, err := c.newSpread(ctx, pieces, f.concurrent || f.anchored || packed)
	if err != nil {
		return nil, err
	}
	if f.spreads == nil || len(f.spreads) == mostKept {
		f.spreads = map[string]*spread{}
	}
	f.spreads[key] = sp
	return sp, nil
}

// withDevices returns a library whose nodes have full names in place of those that they ask for.
func withDevices(library []*pb.FunctionDef, full map[string]string) ir.Library {
	placed := make([]*pb.FunctionDef, len(library))
	for i, f := range library {
		placed[i] = &pb.FunctionDef{Signature: f.GetSignature(), Ret: f.GetRet(), ControlRet: f.GetControlRet()}
		for _, n := range f.GetNodeDef() {
			placed[i].NodeDef = append(placed[i].NodeDef, &pb.NodeDef{
				Name: n.GetName(), Op: n.GetOp(), Input: n.GetInput(), Attr: n.GetAttr(),
				Device: cmp.Or(full[n.GetDevice()], n.GetDevice()),
			})
		}
	}
	return ir.LibraryOf(placed)
}

func (c *Context) newSpread(ctx context.Context, pieces *partition.Pieces, apart bool) (*spread, error) {
	sp := &spread{Pieces: pieces}
	for _, out := range pieces.Outputs {
		p, err := c.lookUp(out.Device)
		if err != nil {
			return nil, err
		}
		sp.outputs = append(sp.outputs, p)
	}
	for i := 0; i < len(pieces.Pieces) && apart; i++ {
		piece := pieces.Pieces[i]
		config, err := c.DeviceConfig(piece.Device)
		if err != nil {
			return nil, err
		}
		e, err := dataflow.NewFunction(ctx, piece.Function, nil, ir.LibraryOf(piece.Library), dataflow.Config{Config: config})
		if err != nil {
			return nil, err
		}
		sp.executables = append(sp.executables, e)
	}
	return sp, nil
}

// run runs all the pieces at once. The first that fails stops the others.
func (sp *spread) run(s *Scope, inputs []*Handle) ([]*Handle, error) {
	type pieceRun struct {
		executable *dataflow.Executable
		operands   []*dense.Tensor
		outputs    []int
	}
	runs := make([]pieceRun, len(sp.executables))
	for i, piece := range sp.Pieces.Pieces {
		runs[i] = pieceRun{executable: sp.executables[i], outputs: piece.Outputs}
		for _, argument := range piece.Inputs {
			h := inputs[argument.Index]
			if argument.Part != partition.Whole {
				h = h.Parts()[argument.Part]
			}
			t, err := h.Keep(s.ctx)
			if err != nil {
				return nil, err
			}
			runs[i].operands = append(runs[i].operands, t)
		}
	}
	meeting, results := rendezvous.New(), make([]*Handle, len(sp.outputs))
	err := fanout.Each(s.ctx, runs, nil, func(ctx context.Context, r pieceRun) error {
		tensors, err := r.executable.Run(ctx, meeting, r.operands)
		for i, t := range tensors {
			results[r.outputs[i]] = Wrap(t)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}
