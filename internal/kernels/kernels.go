// Package kernels gathers the op families into one registry.
package kernels

import (
	"sync"

	"github.com/tenon-ml/tenon/internal/kernels/array"
	"github.com/tenon-ml/tenon/internal/kernels/basic"
	"github.com/tenon-ml/tenon/internal/kernels/check"
	"github.com/tenon-ml/tenon/internal/kernels/collective"
	"github.com/tenon-ml/tenon/internal/kernels/conv"
	"github.com/tenon-ml/tenon/internal/kernels/dataset"
	"github.com/tenon-ml/tenon/internal/kernels/eightbit"
	"github.com/tenon-ml/tenon/internal/kernels/elementwise"
	"github.com/tenon-ml/tenon/internal/kernels/file"
	"github.com/tenon-ml/tenon/internal/kernels/image"
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/kernels/linalg"
	"github.com/tenon-ml/tenon/internal/kernels/list"
	"github.com/tenon-ml/tenon/internal/kernels/matmul"
	"github.com/tenon-ml/tenon/internal/kernels/nn"
	"github.com/tenon-ml/tenon/internal/kernels/order"
	"github.com/tenon-ml/tenon/internal/kernels/parse"
	"github.com/tenon-ml/tenon/internal/kernels/quantize"
	"github.com/tenon-ml/tenon/internal/kernels/queue"
	"github.com/tenon-ml/tenon/internal/kernels/random"
	"github.com/tenon-ml/tenon/internal/kernels/recurrent"
	"github.com/tenon-ml/tenon/internal/kernels/reduce"
	"github.com/tenon-ml/tenon/internal/kernels/segment"
	"github.com/tenon-ml/tenon/internal/kernels/signal"
	"github.com/tenon-ml/tenon/internal/kernels/sparse"
	"github.com/tenon-ml/tenon/internal/kernels/table"
	"github.com/tenon-ml/tenon/internal/kernels/text"
	"github.com/tenon-ml/tenon/internal/kernels/variable"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Registry returns the builders of all the ops that have kernels. Only AddLate may change it.
func Registry() *ops.Registry { return registry() }

var registry = sync.OnceValue(func() *ops.Registry {
	r := new(ops.Registry)
	basic.Register(r)
	array.Register(r)
	indexed.Register(r)
	elementwise.Register(r)
	quantize.Register(r)
	eightbit.Register(r)
	reduce.Register(r)
	order.Register(r)
	segment.Register(r)
	variable.Register(r)
	list.Register(r)
	check.Register(r)
	parse.Register(r)
	text.Register(r)
	table.Register(r)
	conv.Register(r)
	matmul.Register(r)
	nn.Register(r)
	image.Register(r)
	sparse.Register(r)
	file.Register(r)
	random.Register(r)
	signal.Register(r)
	linalg.Register(r)
	queue.Register(r)
	dataset.Register(r)
	recurrent.Register(r)
	collective.Register(r)
	return r
})
