package tenon

import (
	"context"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/savedmodel"
	"github.com/tenon-ml/tenon/status"
)

// initialize compiles the wanted signatures, restores their state and runs the init ops. Ops come first, so that
// a missing one is reported before gigabytes are read.
func (m *Model) initialize(ctx context.Context, o options) error {
	var setUp []*plan.Function
	err := o.spans.during(ctx, "tenon.compile", func(ctx context.Context) error {
		if err := m.prepareSignatures(ctx, o.signatures); err != nil || len(m.saved.InitOps) == 0 {
			return err
		}
		f, err := m.compile(ctx, ir.Request{Targets: m.saved.InitOps, Fixed: m.assets})
		setUp = append(setUp, f)
		return status.Annotate(err, "the model's init op")
	})
	if err != nil {
		return err
	}
	err = o.spans.during(ctx, "tenon.restore", func(ctx context.Context) error {
		if m.saved.Untraced != "" {
			if err := m.runRestoreOp(ctx); err != nil {
				return status.Annotate(err, "the model's restore op")
			}
		}
		needy := slices.Clone(setUp)
		for _, key := range slices.Sorted(maps.Keys(m.signatures)) {
			needy = append(needy, m.signatures[key].whole)
		}
		return m.restore(ctx, needy...)
	})
	if err != nil || len(setUp) == 0 {
		return err
	}
	return o.spans.during(ctx, "tenon.initialize", func(ctx context.Context) error {
		return status.Annotate(setUp[0].Run(ctx, nil, nil), "the model's init op")
	})
}

func (m *Model) prepareSignatures(ctx context.Context, wanted []string) error {
	keys := wanted
	if wanted == nil {
		keys = m.Signatures()
	}
	var first error
	for _, key := range keys {
		s, err := m.prepare(ctx, key)
		switch {
		case err == nil:
			m.signatures[s.key] = s
		case m.saved.Frozen && wanted == nil:
			return m.unlessPartlyUsable(ctx, err)
		case wanted != nil || key == m.defaultKey:
			return err
		case first == nil:
			first = err
		}
	}
	if len(m.signatures) > 0 {
		return nil
	}
	return first
}

// unlessPartlyUsable returns err unless one of a frozen graph's outputs can be computed. Its outputs are a guess,
// and may include leftovers that its user never wants.
func (m *Model) unlessPartlyUsable(ctx context.Context, err error) error {
	const mostTried = 16
	guess := m.declared[defaultKey]
	for _, output := range guess.Outputs[:min(len(guess.Outputs), mostTried)] {
		alone := &savedmodel.Signature{Inputs: guess.Inputs, Outputs: []savedmodel.Tensor{output}}
		if _, err := m.newSignature(ctx, "", alone); err == nil {
			return nil
		}
	}
	if len(guess.Outputs) == 0 {
		return nil
	}
	return err
}

func (m *Model) runRestoreOp(ctx context.Context) error {
	fixed := map[string]*dense.Tensor{m.saved.Saver.FilenameTensor: dense.Scalar(m.saved.Checkpoint)}
	maps.Copy(fixed, m.assets)
	f, err := m.compile(ctx, ir.Request{Targets: []string{m.saved.Saver.RestoreOp}, Fixed: fixed})
	if err != nil {
		return err
	}
	return f.Run(ctx, nil, nil)
}
