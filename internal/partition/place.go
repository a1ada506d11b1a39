package partition

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// composite is the place of a packed handle, and of a node that runs once for each of its parts.
const composite = "COMPOSITE"

// placer gives each node a device. A node goes where its resources are, or else with the node that it names in
// _class, or else where it asks. Nothing moves a resource, so it is in one place whichever of its users run.
type placer struct {
	*flat.Graph
	soft         bool
	devices      []device.Name
	byName       map[string]device.Name
	incarnations map[string]uint64
	home         device.Name // The default.

	given  map[*flat.Node]string   // The devices of a function's inputs.
	parts  map[*flat.Node][]string // Those of the parts of a composite node.
	packed []string                // Those of the parts of the first packed input.
	places map[*flat.Node]string   // Empty while a node is being placed.
	found  map[device.Name]string  // What requests have come to.
}

func newPlacer(g *flat.Graph, inputs []Input, o Options) (*placer, error) {
	p := &placer{
		Graph: g, soft: o.Soft, byName: map[string]device.Name{}, incarnations: map[string]uint64{},
		given: map[*flat.Node]string{}, parts: map[*flat.Node][]string{}, found: map[device.Name]string{},
	}
	for _, d := range o.Devices {
		name, err := device.ParseName(d.Name)
		if err != nil || !name.Full() {
			return nil, cmp.Or(err, ops.Invalidf("want the full name of a device, got %q", d.Name))
		}
		if _, twice := p.byName[name.String()]; !twice {
			p.devices = append(p.devices, name)
		}
		p.byName[name.String()], p.incarnations[name.String()] = name, d.Incarnation
	}
	home, err := p.resolve(o.Default)
	if err != nil {
		return nil, err
	}
	p.home = p.byName[home]
	for i, input := range inputs {
		if err := p.give(g.Inputs[i], input); err != nil {
			return nil, status.Annotate(err, "input %d", i)
		}
	}
	return p, nil
}

func (p *placer) give(n *flat.Node, input Input) (err error) {
	if len(input.Parts) == 0 {
		p.given[n], err = p.resolve(input.Device)
		return err
	}
	for _, part := range input.Parts {
		if part, err = p.resolve(part); err != nil {
			return err
		}
		p.parts[n] = append(p.parts[n], part)
	}
	if p.given[n] = composite; p.packed == nil {
		p.packed = p.parts[n]
	}
	return nil
}

// resolve returns the device that some requests come to, of which the earlier override the later.
func (p *placer) resolve(requests ...string) (string, error) {
	var want device.Name
	for _, request := range requests {
		name, err := device.ParseName(request)
		if err != nil {
			return "", err
		}
		want = name.Merge(want)
	}
	if want.Type() == composite && p.packed != nil {
		return composite, nil
	}
	if found := p.found[want]; found != "" {
		return found, nil
	}
	choices := []device.Name{p.home.Merge(want), p.home.Process().Merge(want), want}
	if task := want.Process(); p.soft {
		choices = append(choices, p.home.Merge(task), p.home.Process().Merge(task), task)
	}
	for _, choice := range choices {
		if at := slices.IndexFunc(p.devices, choice.Matches); at >= 0 {
			p.found[want] = p.devices[at].String()
			return p.found[want], nil
		}
	}
	names := make([]string, len(p.devices))
	for i, d := range p.devices {
		names[i] = d.String()
	}
	return "", ops.Invalidf("there is no device %s; the devices are [%s]", want, strings.Join(names, ", "))
}

// placeAll inlines the calls, lowers what spans devices, and gives each node's Device its full name.
func (p *placer) placeAll() error {
	// Lowering changes where resources seem to be, so it takes turns with placing.
	for placed, expanded := false, true; expanded; placed = true {
		p.places = map[*flat.Node]string{}
		spanning := map[*flat.Node]bool{}
		for i := 0; placed && i < len(p.Nodes); i++ {
			n := p.Nodes[i]
			if _, err := p.place(n); err != nil {
				return err
			}
			spanning[n] = n.Expandable() && p.spans(n)
		}
		var err error
		if expanded, err = p.Expand(func(n *flat.Node) bool { return spanning[n] || n.IsCall() }); err != nil {
			return err
		}
		expanded = expanded || !placed
	}
	for _, n := range p.Nodes {
		n.Device, n.Outer = p.places[n], nil
	}
	return nil
}

// spans reports whether a functional loop or branch has resources or nodes on other devices than its own.
func (p *placer) spans(n *flat.Node) bool {
	here := p.places[n]
	return slices.ContainsFunc(n.In, func(in flat.Port) bool {
		return in.DType() == dense.Resource && p.places[in.Node] != here
	}) || slices.ContainsFunc(p.Within(n), func(def *pb.NodeDef) bool {
		there, _ := p.resolve(def.GetDevice(), here)
		return there != here
	})
}

func (p *placer) place(n *flat.Node) (string, error) {
	if where, seen := p.places[n]; seen {
		return where, nil
	}
	p.places[n] = ""
	where, err := p.choose(n)
	if p.places[n] = where; where == composite && p.parts[n] == nil {
		p.parts[n] = p.packed
	}
	return where, err
}

func (p *placer) choose(n *flat.Node) (string, error) {
	if where := p.given[n]; where != "" {
		return where, nil
	}
	if where, err := p.ofResources(n); where != "" || err != nil {
		return where, err
	}
	partner := n.With
	if partner == nil && n.Device == "" && n.Is("Shape", "Size", "Rank") {
		partner = n.In[0].Node // Its result is the smaller one to send.
	}
	if partner != nil {
		if where, err := p.place(partner); where != "" && where != composite || err != nil {
			return where, err
		}
	}
	where, err := p.resolve(append([]string{n.Device}, n.Outer...)...)
	return where, n.Blame(err)
}

// ofResources returns the device that n's resources and references tie it to, or "".
func (p *placer) ofResources(n *flat.Node) (tied string, err error) {
	for i, in := range n.In {
		ties := in.DType() == dense.Resource || in.IsRef() && (n.TakesRef(i) || n.Is("Merge"))
		if !ties || n.Expandable() || flat.IsBackEdge(in.Node, n) {
			continue
		}
		switch where, err := p.place(in.Node); {
		case err != nil:
			return "", err
		case where == composite:
			if p.parts[n] = p.parts[in.Node]; n.Is("Identity", "Enter", "Exit", "Switch", "Merge", "NextIteration") {
				return composite, nil
			}
		case tied != "" && where != tied:
			return "", n.Blame(ops.Invalidf("its resources must be on one device, and are on %s and %s", tied, where))
		default:
			tied = where
		}
	}
	return tied, nil
}
