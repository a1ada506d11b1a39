package engine

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/request"
	"github.com/tenon-ml/tenon/tensor"
)

// PublicShape returns a copy of a shape as users see it.
func PublicShape(shape dense.Shape) tensor.Shape { return request.PublicShape(shape) }

// InternalShape is the inverse of PublicShape, and doesn't copy.
func InternalShape(shape tensor.Shape) dense.Shape { return request.InternalShape(shape) }

// PublicAttr returns a copy of an attribute as users give it, or nil.
func PublicAttr(node *ops.Node, name string) any { return request.PublicAttr(node, name) }
