package collective

import "slices"

// broadcast takes the tensor down a binary tree of one member for each task, and then down one within each task.
func (c *call) broadcast(source int) error {
	if c.rank == source {
		c.op.Out.CopyFrom(c.op.In)
	}
	tasks := byTask(c.members)
	heads := make([]int, len(tasks))
	for i, ranks := range tasks {
		if heads[i] = ranks[0]; slices.Contains(ranks, source) {
			heads[i] = source
		}
	}
	trees, roots := tasks, heads
	if len(tasks) > 1 {
		trees, roots = append([][]int{heads}, tasks...), append([]int{source}, heads...)
	}
	for i, ranks := range trees {
		if err := c.descend(i, ranks, slices.Index(ranks, roots[i])); err != nil {
			return err
		}
	}
	return nil
}

// descend does the member's part, if any, in a tree over some ranks, with its root at the given place among them.
func (c *call) descend(tree int, ranks []int, root int) error {
	place, data := slices.Index(ranks, c.rank), c.op.Out.Bytes()
	if place < 0 {
		return nil
	}
	if place != root {
		from := parent(place, root)
		if err := c.take(ranks[from], c.key(tree, from, place), data); err != nil {
			return err
		}
	}
	var children []int
	for child := range ranks {
		if child != root && parent(child, root) == place {
			children = append(children, child)
		}
	}
	return c.together(len(children), func(i int) error {
		return c.give(ranks[children[i]], c.key(tree, place, children[i]), data)
	})
}

// parent returns whom a place other than the root receives from. The places form a heap. A root that is not the first
// stands above that heap too, and so moves all the others down by one.
func parent(place, root int) int {
	switch {
	case root == 0:
		return (place - 1) / 2
	case place < 2:
		return root
	}
	return place/2 - 1
}
