package main

// #include "tenon.h"
import "C"

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/custom"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

type opDefinition struct {
	spec  catalog.Spec
	flags pb.OpDef
	shape custom.ShapeFunc
}

//export TF_NewOpDefinitionBuilder
func TF_NewOpDefinitionBuilder(op *C.const_char) *C.TF_OpDefinitionBuilder {
	defer guard(nil)
	return newObject[C.TF_OpDefinitionBuilder](&opDefinition{spec: catalog.Spec{Name: goString(op)}})
}

//export TF_DeleteOpDefinitionBuilder
func TF_DeleteOpDefinitionBuilder(builder *C.TF_OpDefinitionBuilder) {
	defer guard(nil)
	deleteObject(builder)
}

//export TF_RegisterOpDefinition
func TF_RegisterOpDefinition(builder *C.TF_OpDefinitionBuilder, s *C.TF_Status) {
	run(s, func() error {
		d := deleteObject(required(builder)).(*opDefinition)
		def, err := d.spec.Parse()
		if err != nil {
			return err
		}
		proto.Merge(def, &d.flags)
		if err := custom.Define(def, d.shape); err != nil {
			return err
		}
		if loading := C.tenon_loading(); loading != 0 {
			added := deref[*pb.OpList](loading)
			added.Op = append(added.Op, def)
		}
		return nil
	})
}

//export TF_OpDefinitionBuilderAddAttr
func TF_OpDefinitionBuilderAddAttr(builder *C.TF_OpDefinitionBuilder, spec *C.const_char) {
	defer guard(nil)
	d := valueOf[*opDefinition](builder)
	d.spec.Attrs = append(d.spec.Attrs, goString(spec))
}

//export TF_OpDefinitionBuilderAddInput
func TF_OpDefinitionBuilderAddInput(builder *C.TF_OpDefinitionBuilder, spec *C.const_char) {
	defer guard(nil)
	d := valueOf[*opDefinition](builder)
	d.spec.Inputs = append(d.spec.Inputs, goString(spec))
}

//export TF_OpDefinitionBuilderAddOutput
func TF_OpDefinitionBuilderAddOutput(builder *C.TF_OpDefinitionBuilder, spec *C.const_char) {
	defer guard(nil)
	d := valueOf[*opDefinition](builder)
	d.spec.Outputs = append(d.spec.Outputs, goString(spec))
}

//export TF_OpDefinitionBuilderSetIsStateful
func TF_OpDefinitionBuilderSetIsStateful(builder *C.TF_OpDefinitionBuilder, value C.bool) {
	defer guard(nil)
	valueOf[*opDefinition](builder).flags.IsStateful = bool(value)
}

//export TF_OpDefinitionBuilderSetIsCommutative
func TF_OpDefinitionBuilderSetIsCommutative(builder *C.TF_OpDefinitionBuilder, value C.bool) {
	defer guard(nil)
	valueOf[*opDefinition](builder).flags.IsCommutative = bool(value)
}

//export TF_OpDefinitionBuilderSetIsAggregate
func TF_OpDefinitionBuilderSetIsAggregate(builder *C.TF_OpDefinitionBuilder, value C.bool) {
	defer guard(nil)
	valueOf[*opDefinition](builder).flags.IsAggregate = bool(value)
}

//export TF_OpDefinitionBuilderSetAllowsUninitializedInput
func TF_OpDefinitionBuilderSetAllowsUninitializedInput(builder *C.TF_OpDefinitionBuilder, value C.bool) {
	defer guard(nil)
	valueOf[*opDefinition](builder).flags.AllowsUninitializedInput = bool(value)
}

//export TF_OpDefinitionBuilderDeprecated
func TF_OpDefinitionBuilderDeprecated(builder *C.TF_OpDefinitionBuilder, version C.int, explanation *C.const_char) {
	defer guard(nil)
	valueOf[*opDefinition](builder).flags.Deprecation = &pb.OpDeprecation{
		Version: int32(version), Explanation: strings.ToValidUTF8(goString(explanation), "?"),
	}
}

//export TF_OpDefinitionBuilderSetShapeInferenceFunction
func TF_OpDefinitionBuilderSetShapeInferenceFunction(builder *C.TF_OpDefinitionBuilder, infer C.tenon_shape_function) {
	defer guard(nil)
	d := valueOf[*opDefinition](builder)
	if d.shape = nil; infer == nil {
		return
	}
	d.shape = func(n *ops.Node, in []dense.Shape) ([]dense.Shape, error) {
		state := &shapeInference{n, in, slices.Repeat([]dense.Shape{dense.AnyShape()}, len(n.Out))}
		object := newObject[C.TF_ShapeInferenceContext](state)
		defer deleteObject(object)
		err := callWithStatus(func(s *C.TF_Status) { C.tenon_infer_shapes(infer, object, s) })
		return state.out, err
	}
}
