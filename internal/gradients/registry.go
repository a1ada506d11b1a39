// Package gradients holds the gradient rule of each op, and applies them backwards over what a tape or a trace has
// kept.
//
// A rule is written from ordinary ops, so it serves eager code and traces alike, and can itself be differentiated.
package gradients

import (
	"strings"
	"sync"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Call is what a rule is given.
type Call struct {
	S    *eager.Scope
	Node *ops.Node // The forward op's attributes.
	// In and Out are the forward op's, with lists flattened. In a trace their shapes may be partly unknown.
	In, Out []*eager.Handle
	// Up has the gradient of each output, or nil if that is absent. At least one is there.
	Up []*eager.Handle
	// Wanted tells for each input whether its gradient is of any use.
	Wanted []bool
}

// Upstream returns the gradient of output i, or zeros if it is absent.
func (c *Call) Upstream(i int) *eager.Handle {
	if c.Up[i] == nil {
		return zerosLike(c.S, c.Out[i])
	}
	return c.Up[i]
}

// Rule returns the gradients of an op's inputs, in their dtypes and shapes. Nil, or the end of a short list, is
// an absent one. The gradient of a resource is that of its variable's value.
type Rule func(c *Call) []*eager.Handle

// none is the rule of an op through which no gradient flows.
func none(*Call) []*eager.Handle { return nil }

// table maps ops to their rules.
type table map[string]Rule

// add gives a rule to each of the ops in a list of names that spaces separate.
func (t table) add(names string, rule Rule) {
	for name := range strings.FieldsSeq(names) {
		if t[name] != nil {
			panic("gradients: " + name + " has two rules")
		}
		t[name] = rule
	}
}

var (
	rulesMu   sync.RWMutex
	rulesOnce sync.Once
	allRules  = table{}
)

// rules is no variable, since some rules differentiate in their turn, and would make its initialisation circular.
func rules() table {
	rulesOnce.Do(func() { addFamilies(allRules) })
	return allRules
}

// Register adds the rule of an op that has none.
func Register(op string, rule Rule) error {
	rulesMu.Lock()
	defer rulesMu.Unlock()
	if rules()[op] != nil {
		return status.Errorf(status.AlreadyExists, "the op %s already has a gradient", op)
	}
	rules()[op] = rule
	return nil
}

func lookup(op string) Rule {
	rulesMu.RLock()
	defer rulesMu.RUnlock()
	return rules()[op]
}
