package savedmodel

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// bindState finds out what the model restores, and from where. fsys is nil if there are no other files.
func (m *Model) bindState(fsys fs.FS, objects []byte) error {
	m.nameAnonymousTables()
	if m.Saver == nil {
		return m.bindByName(fsys)
	}
	variables := m.variableNodes()
	isRestoreOp := func(node *pb.NodeDef) bool { return node.GetName() == m.Saver.RestoreOp }
	if len(variables) == 0 && !slices.ContainsFunc(m.Graph.GetNode(), isRestoreOp) {
		m.Saver = nil // It is left over from before the graph was frozen.
		return nil
	}
	m.VariableKeys = make(map[string]Source)
	if err := m.traceRestore(); err != nil {
		return err
	}
	m.shareKeys(variables)
	var skipped []capture
	if len(objects) > 0 {
		skipped = m.unboundCaptures(variables)
	}
	if len(m.VariableKeys)+len(m.Tables)+len(skipped) == 0 && m.Untraced == "" {
		return nil
	}
	if fsys == nil {
		return needsFolder("variables")
	}
	m.Checkpoint = location.Join(m.Dir, "variables", "variables")
	if len(skipped) == 0 {
		return nil
	}
	stored, err := readStoredObjects(fsys, m.Checkpoint)
	if err != nil {
		return err
	}
	if err := m.bindCaptures(skipped, objects, stored); err != nil {
		return damaged("object graph", err)
	}
	m.shareKeys(variables)
	return nil
}

func (m *Model) variableNodes() map[string]*pb.NodeDef {
	variables := make(map[string]*pb.NodeDef)
	for _, node := range m.Graph.GetNode() {
		if isVariable(node.GetOp()) {
			variables[node.GetName()] = node
		}
	}
	return variables
}

func needsFolder(what string) error {
	return status.Errorf(status.FailedPrecondition,
		"the SavedModel's %s are in other files; load its whole folder, which may be embedded as an fs.FS", what)
}

// shareKeys gives a key to the nodes that name the same variable as a node that has one.
func (m *Model) shareKeys(variables map[string]*pb.NodeDef) {
	type identity struct {
		isResource      bool
		container, name string
	}
	identify := func(node *pb.NodeDef) identity {
		id := identity{
			node.GetOp() == "VarHandleOp",
			string(node.GetAttr()["container"].GetS()), string(node.GetAttr()["shared_name"].GetS()),
		}
		if id.name == "" || id.name == resource.Anonymous {
			id.name = node.GetName()
		}
		return id
	}
	sources := make(map[identity]Source, len(m.VariableKeys))
	for name, node := range variables {
		if source, ok := m.VariableKeys[name]; ok {
			sources[identify(node)] = source
		}
	}
	for name, node := range variables {
		if _, ok := m.VariableKeys[name]; !ok {
			if source, ok := sources[identify(node)]; ok {
				m.VariableKeys[name] = source
			}
		}
	}
}

// nameAnonymousTables makes the main graph's anonymous tables last as long as the model, as they do when Python
// loads it. Otherwise the init op, the restore op and every call would each get an empty one.
func (m *Model) nameAnonymousTables() {
	for _, node := range m.Graph.GetNode() {
		if op, ok := strings.CutPrefix(node.GetOp(), "Anonymous"); ok && isTable(op) {
			node.Op = op + "V2"
		}
	}
}

// capture is a variable that the main graph passes to a function.
type capture struct {
	variable, function string
	// fromEnd is 1 for the function's last argument.
	fromEnd int
}

// dataInputs returns a node's inputs without the control edges.
func dataInputs(node *pb.NodeDef) []string {
	inputs := node.GetInput()
	for len(inputs) > 0 && strings.HasPrefix(inputs[len(inputs)-1], "^") {
		inputs = inputs[:len(inputs)-1]
	}
	return inputs
}

// unboundCaptures returns the variables that functions are given although the restore op skips them.
func (m *Model) unboundCaptures(variables map[string]*pb.NodeDef) []capture {
	var captures []capture
	for _, node := range m.Graph.GetNode() {
		function, inputs := m.callee(node), dataInputs(node)
		if function == "" {
			continue
		}
		for i, input := range inputs {
			name := nodeOf(input)
			if _, bound := m.VariableKeys[name]; !bound && variables[name] != nil {
				captures = append(captures, capture{name, function, len(inputs) - i})
			}
		}
	}
	return captures
}

// readStoredObjects returns the checkpoint's encoded TrackableObjectGraph.
func readStoredObjects(fsys fs.FS, prefix string) ([]byte, error) {
	const key = objectGraphKey
	checkpoint, err := bundle.Open(fsys, prefix)
	if err != nil {
		return nil, err
	}
	defer func() { _ = checkpoint.Close() }() // Nothing was written.
	t, err := checkpoint.Read(key)
	if err != nil {
		return nil, err
	}
	if t.DType() != dense.String || t.Len() != 1 {
		return nil, status.Errorf(status.DataLoss, "checkpoint %s, tensor %q: want one string, got %v", prefix, key, t)
	}
	return []byte(dense.Data[string](t)[0]), nil
}
