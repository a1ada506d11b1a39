// Package apidef holds the names and documentation that the generator of a language binding gives to ops.
package apidef

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/pb/capipb"
	"github.com/tenon-ml/tenon/status"
)

// Map has an ApiDef for each of some ops. Its first read freezes it. It is safe for concurrent use.
type Map struct {
	mu     sync.Mutex
	defs   map[string]*capipb.ApiDef
	frozen bool
}

// NewMap returns a map that says what the ops' signatures do.
func NewMap(ops []*pb.OpDef) *Map {
	m := &Map{defs: make(map[string]*capipb.ApiDef, len(ops))}
	for _, op := range ops {
		def := &capipb.ApiDef{
			GraphOpName: op.GetName(), Visibility: capipb.ApiDef_VISIBLE,
			Endpoint: []*capipb.ApiDef_Endpoint{{Name: op.GetName()}},
			InArg:    argsOf(op.GetInputArg()), OutArg: argsOf(op.GetOutputArg()),
			Summary: op.GetSummary(), Description: op.GetDescription(),
		}
		for _, arg := range op.GetInputArg() {
			def.ArgOrder = append(def.ArgOrder, arg.GetName())
		}
		for _, attr := range op.GetAttr() {
			def.Attr = append(def.Attr, &capipb.ApiDef_Attr{
				Name: attr.GetName(), RenameTo: attr.GetName(), DefaultValue: attr.GetDefaultValue(),
				Description: attr.GetDescription(),
			})
		}
		m.defs[op.GetName()] = def
	}
	return m
}

func argsOf(args []*pb.OpDef_ArgDef) (described []*capipb.ApiDef_Arg) {
	for _, arg := range args {
		described = append(described,
			&capipb.ApiDef_Arg{Name: arg.GetName(), RenameTo: arg.GetName(), Description: arg.GetDescription()})
	}
	return described
}

// Put lays the ApiDefs in a text over those of their ops. It passes over other ops, and on failure changes nothing.
func (m *Map) Put(text string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.frozen {
		return status.Errorf(status.FailedPrecondition, "the map of API definitions has been read, and can't change")
	}
	var changes capipb.ApiDefs
	if err := prototext.Unmarshal([]byte(quoteBlocks(text)), &changes); err != nil {
		return status.Errorf(status.InvalidArgument, "the text is not an ApiDefs message: %w", err)
	}
	changed := map[string]*capipb.ApiDef{}
	for _, change := range changes.GetOp() {
		name := change.GetGraphOpName()
		if base := cmp.Or(changed[name], m.defs[name]); base != nil {
			changed[name] = proto.CloneOf(base)
			if err := merge(changed[name], change); err != nil {
				return status.Annotate(err, "op %s", name)
			}
		}
	}
	for name, def := range changed {
		m.defs[name] = def
	}
	return nil
}

// Get returns a copy of an op's ApiDef, whose documentation has the new names of what has been renamed.
func (m *Map) Get(op string) (*capipb.ApiDef, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.frozen = true; m.defs[op] == nil {
		return nil, status.Errorf(status.NotFound, "the map of API definitions has no op %q", op)
	}
	def := proto.CloneOf(m.defs[op])
	var renamings []string
	texts := []*string{&def.Summary, &def.Description}
	for _, part := range slices.Concat(argParts(def.InArg), argParts(def.OutArg), attrParts(def.Attr)) {
		renamings = append(renamings, "`"+part.name+"`", "`"+*part.renameTo+"`")
		texts = append(texts, part.description)
	}
	rename := strings.NewReplacer(renamings...)
	for _, text := range texts {
		*text = rename.Replace(*text)
	}
	return def, nil
}

// part is what an argument and an attribute have in common.
type part struct {
	name                  string
	renameTo, description *string
	defaultValue          **pb.AttrValue // Nil for an argument.
}

func argParts(args []*capipb.ApiDef_Arg) (parts []part) {
	for _, arg := range args {
		parts = append(parts, part{arg.Name, &arg.RenameTo, &arg.Description, nil})
	}
	return parts
}

func attrParts(attrs []*capipb.ApiDef_Attr) (parts []part) {
	for _, attr := range attrs {
		parts = append(parts, part{attr.Name, &attr.RenameTo, &attr.Description, &attr.DefaultValue})
	}
	return parts
}

func mergeParts(kind string, base, changes []part) error {
	for _, change := range changes {
		i := slices.IndexFunc(base, func(p part) bool { return p.name == change.name })
		if i < 0 {
			return status.Errorf(status.FailedPrecondition, "it has no %s %q", kind, change.name)
		}
		p := base[i]
		*p.renameTo, *p.description = cmp.Or(*change.renameTo, *p.renameTo), cmp.Or(*change.description, *p.description)
		if p.defaultValue != nil {
			*p.defaultValue = cmp.Or(*change.defaultValue, *p.defaultValue)
		}
	}
	return nil
}

func merge(base, change *capipb.ApiDef) error {
	base.Visibility = cmp.Or(change.Visibility, base.Visibility)
	if len(change.Endpoint) > 0 {
		base.Endpoint = change.Endpoint
	}
	if order := change.ArgOrder; len(order) > 0 {
		if !slices.Equal(slices.Sorted(slices.Values(order)), slices.Sorted(slices.Values(base.ArgOrder))) {
			return status.Errorf(status.FailedPrecondition, "%q is no order of its inputs, %q", order, base.ArgOrder)
		}
		base.ArgOrder = order
	}
	base.Summary, base.Description = cmp.Or(change.Summary, base.Summary), cmp.Or(change.Description, base.Description)
	if change.DescriptionPrefix != "" {
		base.Description = change.DescriptionPrefix + "\n" + base.Description
	}
	if change.DescriptionSuffix != "" {
		base.Description += "\n" + change.DescriptionSuffix
	}
	return cmp.Or(mergeParts("input", argParts(base.InArg), argParts(change.InArg)),
		mergeParts("output", argParts(base.OutArg), argParts(change.OutArg)),
		mergeParts("attribute", attrParts(base.Attr), attrParts(change.Attr)))
}

// quoteBlocks turns each value that is written as <<END, lines of text and then END into a quoted string. It keeps the
// numbers of the other lines.
func quoteBlocks(text string) string {
	opening := regexp.MustCompile(`^([^:]*: *)<<(\S+)\s*$`)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\x00", `\000`)
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		match := opening.FindStringSubmatch(lines[i])
		if match == nil {
			continue
		}
		rest := lines[i+1:]
		length := slices.IndexFunc(rest, func(line string) bool { return strings.HasPrefix(line, match[2]) })
		if length < 0 {
			break // The parser then refuses the opening.
		}
		lines[i] = match[1] + `"` + escape.Replace(strings.Join(rest[:length], "\n")) + `"`
		clear(rest[:length])
		rest[length] = rest[length][len(match[2]):]
		i += length + 1
	}
	return strings.Join(lines, "\n")
}
