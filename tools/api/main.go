// Command api compares what programs can rely on with the snapshot in its folder: the exported Go names, the C
// functions and the flags. It fails if one is gone or changed, or if an internal type shows. It also fails for one that
// is new, until -add has put it in the snapshot.
//
//	go run -C tools ./api [-add]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	root := flag.String("root", "..", "the `folder` of the module")
	add := flag.Bool("add", false, "put new features in the snapshot")
	flag.Parse()
	log.SetFlags(0)
	var faults []error
	for name, list := range map[string]func(root string) ([]string, error){
		"go.txt": goFeatures, "c.txt": cFeatures, "command.txt": commandFeatures,
	} {
		features, err := list(*root)
		if err == nil {
			err = check(filepath.Join(*root, "tools/api/snapshot", name), features, *add)
		}
		faults = append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		log.Fatal(err)
	}
}

func check(snapshot string, features []string, add bool) error {
	text, err := os.ReadFile(snapshot)
	if err != nil {
		return err
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	slices.Sort(promised)
	slices.Sort(features)
	features = slices.Compact(features)
	var faults []error
	for _, line := range promised {
		if _, kept := slices.BinarySearch(features, line); !kept {
			faults = append(faults, fmt.Errorf("gone or changed: %s", line))
		}
	}
	for _, line := range features {
		switch _, known := slices.BinarySearch(promised, line); {
		case strings.Contains(line, "internal/"):
			faults = append(faults, fmt.Errorf("shows an internal type: %s", line))
		case !known && !add:
			faults = append(faults, fmt.Errorf("new, and permanent once -add has recorded it: %s", line))
		}
	}
	if len(faults) > 0 || !add {
		return errors.Join(faults...)
	}
	return os.WriteFile(snapshot, []byte(strings.Join(features, "\n")+"\n"), 0o600)
}
