package engine

import (
	"context"

	"github.com/tenon-ml/tenon/internal/passes"
	"github.com/tenon-ml/tenon/internal/pb"
)

// afterPasses returns the function that runs in f's place. The passes that are registered at its first call decide.
func (f *Callable) afterPasses(ctx context.Context) (*Callable, error) {
	if planned := f.planned.Load(); planned != nil {
		return planned, nil
	}
	planned := f
	if passes.Any() {
		library, err := passes.Function(ctx, f.node.Op(), f.node.Attrs(), f.library)
		if err != nil {
			return nil, err
		}
		open, err := f.context.NewCallable(&pb.NameAttrList{Name: f.node.Op()}, library, f.stepper)
		if err != nil {
			return nil, err
		}
		open.planned.Store(open) // A device that forwards the call must not have it rewritten again.
		planned = open.capturing(f.captures)
	}
	f.planned.CompareAndSwap(nil, planned)
	return f.planned.Load(), nil
}
