// Package optim trains variables by their gradients, with the arithmetic and the defaults of Keras 3.
//
//	adam := optim.NewAdam(s, weights.Trainable(), 1e-3)
//	loss := adam.Minimize(s, func(s *eager.Scope) *eager.Handle {
//		return nn.CrossEntropy(s, model.Apply(s, images, nn.Training), labels)
//	})
//
// All that an optimiser remembers, even its count of steps, is in variables. So a step can be traced, schedule and all,
// and training carries on bit for bit from a checkpoint that has [Optimizer.Variables].
//
// A sparse gradient gives the same step as the whole one that it stands for. Keras on TensorFlow differs where rows
// repeat: it squares and clips each repeat on its own.
package optim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

// Optimizer updates a fixed list of variables. Like them, it is made before a trace that uses it.
type Optimizer struct {
	settings settings
	method   method
	trained  []*eager.Variable
	slots    [][]*eager.Variable // For each trained variable.
	steps    *eager.Variable
	state    map[string]*eager.Variable
	err      error
}

// method is a rule for updates.
type method struct {
	slots []string // The names of the tensors that it keeps for each variable.
	// byRows is set if rows without a gradient stay as they are, so that sparse gradients can too.
	byRows bool
	// prepare computes what all variables of one dtype share in a step, which has the given count before it.
	prepare func(s *eager.Scope, rate, steps *eager.Handle) update
}

type update func(v *eager.Variable, slots []*eager.Variable, g gradient)

func newOptimizer(s *eager.Scope, variables []*eager.Variable, c settings, m method) *Optimizer {
	o := &Optimizer{settings: c, method: m, trained: slices.Clone(variables), state: map[string]*eager.Variable{}}
	o.err = cmp.Or(c.err, checkVariables(variables))
	o.steps = o.keep(s, "steps", int64(0))
	for _, v := range variables {
		var slots []*eager.Variable
		s := s.On(v.Device())
		for _, name := range m.slots {
			slots = append(slots, o.keep(s, name+"/"+v.Name(), op.ZerosLike(s, v)))
		}
		o.slots = append(o.slots, slots)
	}
	return o
}

func checkVariables(variables []*eager.Variable) error {
	if len(variables) == 0 {
		return ops.Invalidf("there are no variables to train")
	}
	seen := map[*eager.Variable]bool{}
	for _, v := range variables {
		switch {
		case v.Err() != nil:
			return v.Err()
		case !dense.DType(v.DType()).IsFloat():
			return ops.Invalidf("only floats can be trained, and the variable %q is %v", v.Name(), v.DType())
		case seen[v]:
			return ops.Invalidf("the variable %q is listed twice", v.Name())
		}
		seen[v] = true
	}
	return nil
}

// keep makes a variable of o's own. Trained variables may share a name, so a number tells their slots apart.
func (o *Optimizer) keep(s *eager.Scope, name string, initial eager.Operand) *eager.Variable {
	full := o.settings.name + "/" + name
	for n := 1; o.state[full] != nil; n++ {
		full = fmt.Sprintf("%s/%s_%d", o.settings.name, name, n)
	}
	if o.err = engine.Blame("optimiser", o.err); o.err != nil {
		initial = eager.Poison(o.err)
	}
	o.state[full] = eager.NewVariable(s, full, initial)
	o.err = o.state[full].Err()
	return o.state[full]
}

// Err returns the error that kept o from being made, if any. Every step fails with it too.
func (o *Optimizer) Err() error { return o.err }

// Steps returns the int64 count of the steps that o has taken.
func (o *Optimizer) Steps() *eager.Variable { return o.steps }

// Variables returns a new map of o's own variables by their names: "optimizer/steps", and such as
// "optimizer/momentum/hidden/kernel" for the trained variable "hidden/kernel".
func (o *Optimizer) Variables() map[string]*eager.Variable { return maps.Clone(o.state) }

// Rate returns the float32 learning rate of the next step.
func (o *Optimizer) Rate(s *eager.Scope) *eager.Handle { return o.rate(s, tensor.Float32) }

func (o *Optimizer) rate(s *eager.Scope, dtype tensor.DType) *eager.Handle {
	if o.settings.schedule == nil {
		return s.HandleAs(o.settings.rate, dtype)
	}
	factor := o.settings.schedule(s, op.Cast(s, o.steps, tensor.Float32))
	return op.Reshape(s, op.Mul(s, op.Cast(s, factor, dtype), o.settings.rate))
}

// Minimize takes one step down the gradient of a loss, and returns the loss from before the step. If the loss or its
// gradients fail, nothing is trained: the result is poisoned, and [eager.Scope.Err] has the error too.
func (o *Optimizer) Minimize(s *eager.Scope, loss func(s *eager.Scope) *eager.Handle) *eager.Handle {
	if loss == nil {
		loss = func(*eager.Scope) *eager.Handle { return eager.Poison(ops.Invalidf("the loss function is nil")) }
	}
	recording, tape := grad.Record(s)
	value := loss(recording)
	gradients, err := tape.Gradient(value, o.trained)
	if err = cmp.Or(o.err, err); err == nil {
		err = o.apply(s, gradients)
	}
	if err = engine.Blame("optimiser", err); err != nil {
		(*engine.Scope)(s).Fail(err)
		return eager.Poison(err)
	}
	return value
}

// Apply takes one step, given a gradient for each variable in order. A variable whose gradient is nil stays as it is.
// [eager.Scope.Err] reports a failure. If a gradient is poisoned or doesn't fit its variable, nothing is changed.
func (o *Optimizer) Apply(s *eager.Scope, gradients []*eager.Handle) {
	(*engine.Scope)(s).Fail(engine.Blame("optimiser", o.apply(s, gradients)))
}

func (o *Optimizer) apply(s *eager.Scope, handles []*eager.Handle) error {
	if err := cmp.Or(o.err, o.check(handles)); err != nil {
		return err
	}
	s = (*eager.Scope)((*engine.Scope)(s).WithoutRecorders())
	gradients := make([]gradient, len(handles))
	rates, updates := map[tensor.DType]*eager.Handle{}, map[tensor.DType]update{}
	for i, h := range handles {
		if h == nil {
			continue
		}
		gradients[i] = newGradient(s, h, o.method.byRows)
		if dtype := h.DType(); rates[dtype] == nil {
			rates[dtype] = o.rate(s, dtype)
			if err := rates[dtype].Err(); err != nil {
				return err
			}
			updates[dtype] = o.method.prepare(s, rates[dtype], o.steps.Read(s))
		}
	}
	if o.settings.clip != nil {
		o.settings.clip(s, gradients)
	}
	for i, v := range o.trained {
		if handles[i] == nil {
			continue
		}
		if decay := o.settings.decay; decay != 0 && !o.settings.undecayed[v] {
			v.AssignSub(s, op.Mul(s, v, op.Mul(s, rates[v.DType()], decay)))
		}
		updates[v.DType()](v, o.slots[i], gradients[i])
	}
	o.steps.AssignAdd(s, 1)
	return nil
}

func (o *Optimizer) check(gradients []*eager.Handle) error {
	if len(gradients) != len(o.trained) {
		return ops.Invalidf("want %d gradients, one for each variable, got %d", len(o.trained), len(gradients))
	}
	if !slices.ContainsFunc(gradients, func(g *eager.Handle) bool { return g != nil }) {
		return ops.Invalidf("no variable has a gradient; compute the loss from them, in the scope that records")
	}
	for i, g := range gradients {
		if g == nil {
			continue
		}
		if err := g.Err(); err != nil {
			return err
		}
		v, shape := o.trained[i], (*engine.Handle)(g).Shape()
		if g.DType() != v.DType() || v.Shape() != nil && !shape.Compatible(dense.Shape(v.Shape())) {
			return ops.Invalidf("the variable %q is %v %v, and its gradient %v %v", v.Name(), v.DType(), v.Shape(),
				g.DType(), shape)
		}
	}
	return nil
}
