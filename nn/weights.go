package nn

import (
	"cmp"
	"hash/fnv"
	"strings"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Weights makes and lists the variables of a model, or of a part of one. Their names are paths, such as
// "encoder/query/kernel", and each can be used once. It is not safe to make variables concurrently.
type Weights struct {
	store  *store
	prefix string // Empty, or ends in a slash.
	fault  error  // Poisons all that is made here.
}

// store is what all the parts of a model share.
type store struct {
	scope   *eager.Scope
	seed    int64
	entries []entry
	taken   map[string]bool
	err     error
}

type entry struct {
	name      string
	variable  *eager.Variable
	trainable bool
}

// NewWeights returns an empty set, whose variables s will make. A variable's first value depends only on the seed and
// on its name, so adding a layer leaves the others as they were.
func NewWeights(s *eager.Scope, seed int64) *Weights {
	return &Weights{store: &store{scope: s, seed: seed, taken: map[string]bool{}}}
}

// In returns the part of w whose names begin with name and a slash.
func (w *Weights) In(name string) *Weights {
	part := &Weights{store: w.store, prefix: w.prefix + name + "/", fault: w.fault}
	part.require(name != "", "a name is empty")
	return part
}

// New returns a trainable variable of the given sizes.
func (w *Weights) New(name string, initializer Initializer, sizes ...int) *eager.Variable {
	s, shape := w.store.scope, append(tensor.Shape{}, sizes...)
	if initializer == nil {
		return w.add(name, invalidf("the initialiser is nil"), true)
	}
	initial := initializer(s, op.NewRandom(s, name, w.seedFor(name)), shape)
	if initial.Err() == nil && !compatible(initial.Shape(), shape) {
		initial = invalidf("want an initial value of the shape %v, got %v", shape, initial.Shape())
	}
	return w.add(name, initial, true)
}

// NewState returns a variable that is saved but not trained, such as a moving mean.
func (w *Weights) NewState(name string, initial eager.Operand) *eager.Variable {
	return w.add(name, initial, false)
}

// NewRandom returns a generator whose state is saved with the weights.
func (w *Weights) NewRandom(name string) *op.Random {
	return (*op.Random)(w.NewState(name, op.NewRandom(w.store.scope, name, w.seedFor(name)).State()))
}

// Trainable returns the variables that an optimiser should update, in the order in which they were made.
func (w *Weights) Trainable() []*eager.Variable {
	var variables []*eager.Variable
	for _, e := range w.store.entries {
		if e.trainable && strings.HasPrefix(e.name, w.prefix) {
			variables = append(variables, e.variable)
		}
	}
	return variables
}

// Variables returns a new map of all the variables, trainable or not, by their full names.
func (w *Weights) Variables() map[string]*eager.Variable {
	variables := map[string]*eager.Variable{}
	for _, e := range w.store.entries {
		if strings.HasPrefix(e.name, w.prefix) {
			variables[e.name] = e.variable
		}
	}
	return variables
}

// Err returns the first failure to make a variable or a layer, in any part of the model.
func (w *Weights) Err() error { return w.store.err }

func (w *Weights) name() string { return strings.TrimSuffix(w.prefix, "/") }

func (w *Weights) seedFor(name string) int64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(w.prefix + name)) // A hash never fails.
	return int64(hash.Sum64()) ^ w.store.seed
}

// require fails w unless something holds.
func (w *Weights) require(holds bool, format string, args ...any) {
	if !holds && w.fault == nil {
		w.fault = engine.Blame("layer "+w.name(), status.Errorf(status.InvalidArgument, format, args...))
		w.store.err = cmp.Or(w.store.err, w.fault)
	}
}

// claim takes a name, or returns why nothing can be made under it.
func (w *Weights) claim(name string) error {
	switch full := w.prefix + name; {
	case w.fault != nil:
		return w.fault
	case name == "":
		return status.Errorf(status.InvalidArgument, "a variable's name is empty")
	case w.store.taken[full]:
		return status.Errorf(status.AlreadyExists, "the name %q is taken; give each layer its own", full)
	default:
		w.store.taken[full] = true
		return nil
	}
}

func (w *Weights) add(name string, initial eager.Operand, trainable bool) *eager.Variable {
	if err := w.claim(name); err != nil {
		initial = eager.Poison(err)
	}
	v := eager.NewVariable(w.store.scope, w.prefix+name, initial)
	w.store.entries = append(w.store.entries, entry{w.prefix + name, v, trainable})
	w.store.err = cmp.Or(w.store.err, v.Err())
	return v
}
