// Package catalog holds the signature of every op of TensorFlow 2.19.1, whether or not Tenon has a kernel for it.
//
// The signatures are in ops.txt, which tools/catalog/extract.py writes. It has one op a line, sorted by name:
//
//	name | inputs | outputs | attributes | flags
//
// Semicolons separate the items of a column, which are in the form that [Spec] describes.
package catalog

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/tenon-ml/tenon/internal/pb"
)

//go:embed ops.txt
var table string

// parsed maps the names of the ops that have been looked up to their *pb.OpDef.
var parsed sync.Map

// Lookup returns the signature of the named op. The result is shared and must not be modified.
// It is safe for concurrent use.
func Lookup(name string) (*pb.OpDef, bool) {
	if op, ok := parsed.Load(name); ok {
		return op.(*pb.OpDef), true
	}
	line, ok := findLine(name)
	if !ok {
		return nil, false
	}
	op, err := parseLine(line)
	if err != nil {
		panic(err) // The table is part of the program, and a test parses all of it.
	}
	first, _ := parsed.LoadOrStore(op.GetName(), op)
	return first.(*pb.OpDef), true
}

// Add lets Lookup find a user's op, whose name it must not know yet. It is safe for concurrent use.
func Add(op *pb.OpDef) { parsed.Store(op.GetName(), op) }

// Names returns the names of TensorFlow's ops in sorted order.
func Names() []string {
	names := make([]string, 0, strings.Count(table, "\n"))
	for line := range strings.Lines(table) {
		names = append(names, opName(line))
	}
	return names
}

func opName(line string) string {
	name, _, _ := strings.Cut(line, " ")
	return name
}

// findLine bisects the text itself, so that no index has to be built.
func findLine(name string) (string, bool) {
	for rest := table; rest != ""; {
		start := strings.LastIndexByte(rest[:len(rest)/2], '\n') + 1
		line, after, _ := strings.Cut(rest[start:], "\n")
		switch order := strings.Compare(name, opName(line)); {
		case order < 0:
			rest = rest[:start]
		case order > 0:
			rest = after
		default:
			return line, true
		}
	}
	return "", false
}

func parseLine(line string) (*pb.OpDef, error) {
	var columns [5][]string
	for i, column := range strings.SplitN(line, "|", len(columns)) {
		if column = strings.TrimSpace(column); column != "" {
			columns[i] = strings.Split(column, "; ")
		}
	}
	op, err := Spec{Name: opName(line), Inputs: columns[1], Outputs: columns[2], Attrs: columns[3]}.Parse()
	if err != nil {
		return nil, err
	}
	for _, flag := range columns[4] {
		if err := setFlag(op, flag); err != nil {
			return nil, fmt.Errorf("op %s: flag %q: %w", op.GetName(), flag, err)
		}
	}
	return op, nil
}

func setFlag(op *pb.OpDef, flag string) error {
	switch flag {
	case "is_stateful":
		op.IsStateful = true
	case "is_commutative":
		op.IsCommutative = true
	case "is_aggregate":
		op.IsAggregate = true
	case "allows_uninitialized_input":
		op.AllowsUninitializedInput = true
	case "is_distributed_communication":
		op.IsDistributedCommunication = true
	default:
		version, err := strconv.ParseInt(strings.TrimPrefix(flag, "deprecated="), 10, 32)
		if err != nil {
			return err
		}
		op.Deprecation = &pb.OpDeprecation{Version: int32(version)}
	}
	return nil
}
