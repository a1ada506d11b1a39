package savedmodel

import (
	"fmt"
	"io/fs"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/pb"
)

// A module in TensorFlow Hub's first format has neither a saver nor an init op. Python's loader makes both from these
// collections.
const (
	variablesCollection  = "variables"
	tableInitsCollection = "table_initializer"
)

// bindByName gives the variables of a graph without a saver the keys that a default saver has for them. Those that
// are not stored are left to the init op.
func (m *Model) bindByName(fsys fs.FS) error {
	prefix := location.Join(m.Dir, "variables", "variables")
	if len(m.globals) == 0 || fsys == nil || !exists(fsys, bundle.IndexName(prefix)) {
		return nil
	}
	checkpoint, err := bundle.Open(fsys, prefix)
	if err != nil {
		return err
	}
	defer checkpoint.Close() //nolint:errcheck // It was only read.
	variables := m.variableNodes()
	m.Checkpoint, m.VariableKeys = prefix, make(map[string]Source)
	for _, encoded := range m.globals {
		def := new(pb.VariableDef)
		if err := proto.Unmarshal(encoded, def); err != nil {
			return damaged("list of variables", err)
		}
		node, source := nodeOf(def.GetVariableName()), defaultSource(def)
		if _, err := checkpoint.Entry(source.Key); err == nil && variables[node] != nil {
			m.VariableKeys[node] = source
		}
	}
	m.shareKeys(variables)
	return nil
}

func defaultSource(def *pb.VariableDef) Source {
	part := def.GetSaveSliceInfoDef()
	if part == nil {
		return Source{Key: nodeOf(def.GetVariableName())}
	}
	var spec strings.Builder
	for _, size := range part.GetFullShape() {
		fmt.Fprintf(&spec, "%d ", size)
	}
	for i := range min(len(part.GetVarOffset()), len(part.GetVarShape())) {
		fmt.Fprintf(&spec, "%d,%d:", part.GetVarOffset()[i], part.GetVarShape()[i])
	}
	return Source{part.GetFullName(), strings.TrimSuffix(spec.String(), ":")}
}
