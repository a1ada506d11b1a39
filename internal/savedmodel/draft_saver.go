package savedmodel

import (
	"fmt"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// addSaver adds the ops with which a session restores the variables and mutable tables, and saves them again.
// It saves the encoded objects too, without which Python couldn't load the model from the new checkpoint.
func (d *drafter) addSaver(objects string) {
	prefix := d.addNode("saver_filename", "Placeholder", ops.Attrs{"dtype": dense.String, "shape": dense.Shape{}})
	constant := func(name string, t *dense.Tensor) string { return d.addNode(name, "Const", constantAttrs(t)) }
	transfer := func(name, op string, tensors []storedTensor, values ...string) string {
		keys, dtypes := make([]string, len(tensors)), make([]dense.DType, len(tensors))
		for i, t := range tensors {
			keys[i], dtypes[i] = t.key, t.dtype
		}
		return d.addNode(name, op, ops.Attrs{"dtypes": dtypes}, slices.Concat([]string{
			prefix, constant(name+"/keys", dense.Vector(keys...)),
			constant(name+"/slices", dense.Vector(make([]string, len(keys))...)),
		}, values)...)
	}

	var tensors []storedTensor
	var values, writes []string
	for _, r := range d.stored {
		read := d.addNode("save/read", r.read.op, r.read.attrs, r.node)
		tensors, values = append(tensors, r.tensors...), append(values, outputs(read, len(r.tensors))...)
	}
	if len(tensors) > 0 {
		restored := outputs(transfer("save/restore", "RestoreV2", tensors), len(tensors))
		for _, r := range d.stored {
			operands := append([]string{r.node}, restored[:len(r.tensors)]...)
			writes = append(writes, "^"+d.addNode("save/assign", r.write.op, r.write.attrs, operands...))
			restored = restored[len(r.tensors):]
		}
	}
	save := transfer("save/write", "SaveV2", append(tensors, storedTensor{key: objectGraphKey, dtype: dense.String}),
		append(values, constant("save/objects", dense.Scalar(objects)))...)
	d.meta.SaverDef = &pb.SaverDef{
		FilenameTensorName: prefix + ":0", Version: pb.SaverDef_V2,
		SaveTensorName: d.addNode("save/saved", "Identity", ops.Attrs{"T": dense.String}, prefix, "^"+save) + ":0",
		RestoreOpName:  d.addNode("save/restore_all", "NoOp", nil, writes...),
	}
}

// outputs returns the names of a node's first results.
func outputs(node string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s:%d", node, i)
	}
	return names
}
