package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var declaration = regexp.MustCompile(`(?m)^\w[\w *]*?\b(TFE?_\w+)\(`)

// cFeatures lists the functions that the C headers declare. Their types are TensorFlow's, and so can't change.
func cFeatures(root string) (names []string, err error) {
	headers := os.DirFS(filepath.Join(root, "cmd/libtensorflow/include"))
	err = fs.WalkDir(headers, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(headers, name)
		for _, match := range declaration.FindAllSubmatch(text, -1) {
			names = append(names, string(match[1]))
		}
		return err
	})
	return names, err
}

// commandFeatures lists the commands of tenon and their flags, as it offers them to a shell.
func commandFeatures(root string) ([]string, error) {
	folder, err := os.MkdirTemp("", "api")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	program := filepath.Join(folder, "tenon.exe")
	if out, err := exec.Command("go", "build", "-C", root, "-o", program, "./cmd/tenon").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	offered := func(words ...string) (offers []string, err error) {
		out, err := exec.Command(program, append([]string{"__completeNoDesc"}, words...)...).Output()
		for offer := range strings.FieldsSeq(string(out)) {
			if !strings.HasPrefix(offer, ":") {
				offers = append(offers, offer)
			}
		}
		return offers, err
	}
	commands, err := offered("")
	if err != nil {
		return nil, err
	}
	features := commands
	for _, command := range commands {
		flags, err := offered(command, "-")
		if err != nil {
			return nil, err
		}
		for _, flag := range flags {
			features = append(features, command+" "+flag)
		}
	}
	return features, nil
}
