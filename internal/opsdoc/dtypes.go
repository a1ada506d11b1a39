package main

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// groups are the names for several dtypes at once. Together they hold every dtype that is tried.
var groups = []struct {
	name   string
	dtypes []dense.DType
}{
	{"half", []dense.DType{dense.Float16, dense.Bfloat16}},
	{"float", []dense.DType{dense.Float32, dense.Float64}},
	{"complex", []dense.DType{dense.Complex64, dense.Complex128}},
	{"int", []dense.DType{dense.Int8, dense.Int16, dense.Int32, dense.Int64}},
	{"uint", []dense.DType{dense.Uint8, dense.Uint16, dense.Uint32, dense.Uint64}},
	{"quantised", []dense.DType{dense.Qint8, dense.Qint16, dense.Qint32, dense.Quint8, dense.Quint16}},
	{"bool", []dense.DType{dense.Bool}},
	{"string", []dense.DType{dense.String}},
}

func describe(dtypes []dense.DType) string {
	var names []string
	whole := 0
	for _, group := range groups {
		var found []string
		for _, dtype := range group.dtypes {
			if slices.Contains(dtypes, dtype) {
				found = append(found, dtype.String())
			}
		}
		if len(found) == len(group.dtypes) {
			found = []string{group.name}
			whole++
		}
		names = append(names, found...)
	}
	switch {
	case whole == len(groups):
		return "any"
	case len(names) == 0:
		return "see the op's signature"
	}
	return strings.Join(names, ", ")
}

// accepted returns the values of an op's main type attribute for which its kernel can be built.
func accepted(op string) (dtypes []dense.DType) {
	def, _ := catalog.Lookup(op)
	main := mainType(def)
	if main == "" {
		return nil
	}
	for _, group := range groups {
		for _, dtype := range group.dtypes {
			if builds(def, main, dtype) {
				dtypes = append(dtypes, dtype)
			}
		}
	}
	return dtypes
}

// mainType returns the attribute that gives the dtype of an op's data, rather than of its indices or shapes.
func mainType(def *pb.OpDef) string {
	const names = "dtype T Tparams Tvalues element_dtype elem_type SrcT Ta Treal Tcomplex out_type"
	for name := range strings.FieldsSeq(names) {
		if slices.ContainsFunc(def.GetAttr(), func(a *pb.OpDef_AttrDef) bool {
			return a.GetName() == name && a.GetType() == "type"
		}) {
			return name
		}
	}
	return ""
}

// builds tries a few settings of the other attributes, since a kernel may tie them to the dtype or to a rank.
func builds(def *pb.OpDef, main string, dtype dense.DType) bool {
	others := []dense.DType{dense.Invalid, dtype, dense.Int64, dense.Float32, dense.Float64, dense.Complex128}
	for _, other := range others {
		for _, length := range []int{4, 5} {
			attrs := ops.Attrs{}
			for _, attr := range def.GetAttr() {
				if value := sample(attr, other, length); value != nil {
					attrs[attr.GetName()] = value
				}
			}
			attrs[main] = dtype
			if n, err := ops.NewNode("op", def.GetName(), attrs.Encode()); err == nil {
				if _, err := kernels.Registry().Build(n); err == nil {
					return true
				}
			}
		}
	}
	return false
}

// sample returns a plausible value for an attribute, or nil to leave it at its default.
func sample(attr *pb.OpDef_AttrDef, dtype dense.DType, length int) any {
	allowed := attr.GetAllowedValues().GetList()
	switch types := allowed.GetType(); {
	case attr.GetType() == "type" && dtype.Valid() && (len(types) == 0 || slices.Contains(types, pb.DataType(dtype))):
		return dtype
	case attr.GetDefaultValue() != nil:
		return nil
	case attr.GetType() == "type" && len(types) > 0:
		return dense.DType(types[0])
	case len(allowed.GetS()) > 0:
		return string(allowed.GetS()[0])
	}
	return map[string]any{
		"int": max(int(attr.GetMinimum()), 1), "float": 1.0, "bool": false, "string": "", "shape": dense.Shape{1},
		"list(int)": slices.Repeat([]int{1}, length), "list(float)": []float32{1},
	}[attr.GetType()]
}
