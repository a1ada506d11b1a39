package ir

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/ops"
)

// PostOrder returns the items that roots depend on, and the roots, each after its dependencies. needs may add roots.
// If there is a cycle, it returns an item on it too, and otherwise -1.
func PostOrder(roots *[]int, needs func(item int) []int) (order []int, cyclic int) {
	type visit struct {
		item  int
		needs []int
	}
	finished := map[int]bool{} // False while an item is on the stack.
	var stack []visit
	for r := 0; r < len(*roots); r++ {
		stack = append(stack, visit{noNode, []int{(*roots)[r]}})
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if len(top.needs) == 0 {
				if stack = stack[:len(stack)-1]; top.item != noNode {
					finished[top.item] = true
					order = append(order, top.item)
				}
				continue
			}
			item := top.needs[0]
			top.needs = top.needs[1:]
			if done, seen := finished[item]; !seen {
				finished[item] = false
				stack = append(stack, visit{item, needs(item)})
			} else if !done {
				return nil, item
			}
		}
	}
	return order, noNode
}

// is reports whether a node's op is the named one or its form for references.
func (s *scope) is(node int, op string) bool {
	return strings.TrimPrefix(s.nodes[node].GetOp(), "Ref") == op
}

// importAll imports the nodes behind some inputs, as a NodeDef writes them, and all that they depend on.
func (s *scope) importAll(inputs []string) error {
	var roots []int
	for _, input := range inputs {
		node, _, err := s.producer(input)
		if err != nil {
			return err
		}
		if node != noNode {
			roots = append(roots, node)
		}
	}
	var fault error
	needs, hasFrames := make([][]int, len(s.nodes)), false
	order, cyclic := PostOrder(&roots, func(node int) []int {
		if err := Stopped(s.ctx); err != nil {
			fault = err
			return nil
		}
		hasFrames = hasFrames || s.is(node, "Enter")
		for _, input := range s.nodes[node].GetInput() {
			switch from, _, err := s.producer(input); {
			case err != nil:
				fault = s.blame(node, err)
			case from == noNode:
			case s.is(from, "NextIteration") && s.is(node, "Merge"):
				roots = append(roots, from)
			default:
				needs[node] = append(needs[node], from)
			}
		}
		return needs[node]
	})
	switch {
	case fault != nil:
		return fault
	case cyclic != noNode:
		return s.blame(cyclic, ops.Invalidf("it depends on itself"))
	case hasFrames:
		return s.importFrames(order, needs)
	}
	for _, node := range order {
		if err := s.importNode(node); err != nil {
			return err
		}
	}
	return nil
}
