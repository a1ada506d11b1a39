package dataset

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// toGraph writes a dataset as the graph that makes it, which is how one reaches another task.
func toGraph(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.ReadOnly, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		if _, err := datasetIn(c.In[0]); err != nil {
			return err
		}
		w := &graphWriter{graph: &pb.GraphDef{Library: new(pb.FunctionDefLibrary)}, written: map[any]string{}}
		result, err := w.tensor(c.In[0])
		if err != nil {
			return err
		}
		w.add("_Retval", ops.Attrs{"T": dense.Variant, "index": 0}.Encode(), result)
		data, err := proto.MarshalOptions{Deterministic: true}.Marshal(w.graph)
		dense.Data[string](c.Out[0])[0] = string(data)
		return err
	}}
}

type graphWriter struct {
	graph   *pb.GraphDef
	written map[any]string // The nodes of datasets, and the names of functions.
}

func (w *graphWriter) add(op string, attrs map[string]*pb.AttrValue, inputs ...string) string {
	name := fmt.Sprintf("n%d/%s", len(w.graph.GetNode()), op)
	w.graph.Node = append(w.graph.Node, &pb.NodeDef{Name: name, Op: op, Input: inputs, Attr: attrs})
	return name
}

func (w *graphWriter) tensor(t *dense.Tensor) (string, error) {
	if d, err := datasetIn(t); err == nil && d.recipe != nil {
		return w.recipe(d.recipe)
	}
	if _, ok := t.Boxed().(placeholder); ok {
		return w.add("DummySeedGenerator", nil), nil
	}
	value, err := wire.EncodeTensor(t)
	if err != nil {
		return "", status.Errorf(status.FailedPrecondition,
			"the dataset holds %v, which can't leave its task; make the dataset on the task that reads it", t)
	}
	attr := &pb.AttrValue{Value: &pb.AttrValue_Tensor{Tensor: value}}
	return w.add("Const", ops.Attrs{"dtype": t.DType(), "value": attr}.Encode()), nil
}

func (w *graphWriter) recipe(r *recipe) (name string, err error) {
	if name, ok := w.written[r]; ok {
		return name, nil
	}
	inputs := make([]string, len(r.operands))
	for i, t := range r.operands {
		if inputs[i], err = w.tensor(t); err != nil {
			return "", err
		}
	}
	for _, f := range r.functions {
		for _, def := range f.library {
			if name := def.GetSignature().GetName(); w.written[name] == "" {
				w.written[name], w.graph.Library.Function = name, append(w.graph.Library.Function, def)
			}
		}
	}
	w.written[r] = w.add(r.node.Op(), r.node.Attrs(), inputs...)
	return w.written[r], nil
}

func fromGraph(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.ReadOnly, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		graph := new(pb.GraphDef)
		if c.In[0].Rank() != 0 || proto.Unmarshal([]byte(dense.Data[string](c.In[0])[0]), graph) != nil {
			return ops.Invalidf("graph_def must be a scalar that holds a GraphDef")
		}
		result := slices.IndexFunc(graph.GetNode(), func(n *pb.NodeDef) bool { return n.GetOp() == "_Retval" })
		if result < 0 || len(graph.GetNode()[result].GetInput()) == 0 {
			return ops.Invalidf("the graph has no _Retval node to name its dataset")
		}
		for _, n := range graph.GetNode() {
			// TensorFlow writes the handles of its seed generators and caches, which mean nothing on another task.
			if n.GetOp() == "Const" && dense.BaseType(n.GetAttr()["dtype"].GetType()) == dense.Resource {
				n.Op, n.Attr = "DummySeedGenerator", nil
			}
		}
		compiled, err := compile(c.Env, graph, nil, graph.GetNode()[result].GetInput()[:1])
		if err != nil {
			return err
		}
		made := make(element, 1)
		if err := compiled.Run(c.Env.Context, nil, made); err != nil {
			return err
		}
		d, err := datasetIn(made[0])
		dense.Data[any](c.Out[0])[0] = d
		return err
	}}
}
