package parallel

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// value is a parallel tensor.
type value struct {
	dtype tensor.DType
	crew  *crew
	job   *job
	parts []*engine.Handle // Each worker sets its own.
	users atomic.Int64     // Its handle, and the unfinished jobs that make or take it.
}

func (v *value) DType() tensor.DType { return v.dtype }

func (v *value) Wait(ctx context.Context) error { return v.crew.collect(ctx, v.job) }

func (v *value) Release() {
	if v.users.Add(-1) == 0 {
		engine.ReleaseAll(v.parts)
	}
}

func (v *value) Shape() (tensor.Shape, error) {
	if err := v.Wait(context.Background()); err != nil {
		return nil, err
	}
	shared, err := v.parts[0].AskShape()
	for i := 1; i < len(v.parts) && err == nil; i++ {
		shape, err := v.parts[i].AskShape()
		if err != nil {
			return nil, err
		}
		if shape.Rank() != shared.Rank() {
			return nil, status.Errorf(status.Unimplemented,
				"a parallel tensor has no shape, since component 0 has the rank %d and component %d the rank %d",
				shared.Rank(), i, shape.Rank())
		}
		shared = shared.Relax(shape)
	}
	return engine.PublicShape(shared), err
}

// failure returns the error of the job that made v, if that has ended.
func (v *value) failure() error {
	select {
	case <-v.job.done:
		return v.Wait(context.Background())
	default:
		return nil
	}
}

func (v *value) String() string {
	if err := v.Wait(context.Background()); err != nil {
		return err.Error()
	}
	parts := make([]string, len(v.parts))
	for i, h := range v.parts {
		parts[i] = fmt.Sprint((*eager.Handle)(h))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
