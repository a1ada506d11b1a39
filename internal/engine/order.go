package engine

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
)

// order makes the nodes with effects of one function wait for those before them. Usually they form one chain. But
// collectives on several devices must meet, so a trace that has them gets a chain for each variable, one for all other
// resources, and one for the rest on each device.
type order struct {
	apart bool
	last  map[any]string
	ends  []string // The nodes that nothing waits for.
}

// follow returns the names of the nodes that n waits for.
func (o *order) follow(n *Node, name string) (before []string) {
	if o.last == nil {
		o.last = map[any]string{}
	}
	for _, chain := range o.chains(n) {
		if last := o.last[chain]; last != "" && last != name && !slices.Contains(before, last) {
			before = append(before, last)
		}
		o.last[chain] = name
	}
	o.ends = append(slices.DeleteFunc(o.ends, func(end string) bool { return slices.Contains(before, end) }), name)
	return before
}

func (o *order) chains(n *Node) (chains []any) {
	if !o.apart {
		return []any{nil}
	}
	for _, h := range n.Inputs {
		if h.DType() == dense.Resource {
			chains = append(chains, h.Variable())
		}
	}
	if len(chains) == 0 || n.Op == nil {
		chains = append(chains, n.Device)
	}
	return chains
}

func isCollective(op string) bool { return strings.HasPrefix(op, "Collective") }

// collectiveDevices adds to a set the devices that t's collectives ask for.
func (t *Trace) collectiveDevices(devices map[string]bool) map[string]bool {
	for _, n := range t.Nodes {
		if isCollective(n.Type) {
			devices[n.Device] = true
		}
		for _, block := range n.Blocks {
			block.collectiveDevices(devices)
		}
	}
	return devices
}
