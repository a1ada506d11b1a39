package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/pb"
)

// option is an optional attribute, which all ops that have one of its name and kind share.
type option struct{ name, kind string }

// options names the With functions. Where several options would have one name, the most common gets it. That is
// decided over the whole catalogue, so that a new kernel renames nothing.
type options struct {
	owners map[string]option
	used   map[string]option
	users  map[string][]string
}

func newOptions() *options {
	o := &options{map[string]option{}, map[string]option{}, map[string][]string{}}
	counts := map[option]int{}
	for _, op := range catalog.Names() {
		def, _ := catalog.Lookup(op)
		for _, attr := range def.GetAttr() {
			if !wanted(def) || attr.GetDefaultValue() == nil || implyingInput(def, attr.GetName()) != nil {
				continue
			}
			this, name := option{attr.GetName(), attr.GetType()}, exported(attr.GetName())
			if counts[this]++; counts[this] > counts[o.owners[name]] {
				o.owners[name] = this
			}
		}
	}
	return o
}

// use returns the name of the function that makes an optional attribute of an op.
func (o *options) use(op string, attr *pb.OpDef_AttrDef) string {
	this, name := option{attr.GetName(), attr.GetType()}, exported(attr.GetName())
	if owner := o.owners[name]; owner.kind != this.kind {
		element, isList := strings.CutPrefix(strings.TrimSuffix(this.kind, ")"), "list(")
		if name += exported(element); isList {
			name += "s"
		}
	} else if owner != this {
		name += "Attr"
	}
	name = "With" + name
	if other, ok := o.used[name]; ok && other != this {
		panic(fmt.Sprintf("%s would make both %v and %v", name, other, this))
	}
	o.used[name], o.users[name] = this, append(o.users[name], "["+op+"]")
	return name
}

func (o *options) source() string {
	const listed = 6
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(o.used)) {
		this, users := o.used[name], o.users[name]
		if len(users) > listed {
			users = append(users[:listed-1:listed-1], "others")
		}
		comment := paragraph(fmt.Sprintf("%s sets the attribute %q of %s.", name, this.name, series(users, "and")))
		fmt.Fprintf(&b, "\n%sfunc %s(value %s) eager.Attr {\n", comment, name, goTypes[this.kind])
		fmt.Fprintf(&b, "return newAttr(%q, value)\n}\n", this.name)
	}
	return b.String()
}
