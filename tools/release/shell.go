package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// shell runs commands in a folder until one fails.
type shell struct {
	dir string
	env []string
	err error
}

// run returns what a command prints.
func (s *shell) run(name string, args ...string) string {
	if s.err != nil {
		return ""
	}
	var complaints strings.Builder
	command := exec.Command(name, args...)
	command.Dir, command.Stderr = s.dir, &complaints
	command.Env = append(command.Environ(), s.env...)
	out, err := command.Output()
	if err != nil {
		s.err = fmt.Errorf("%v: %w\n%s", command, err, &complaints)
	}
	return strings.TrimSpace(string(out))
}

// want runs a command that must print a text.
func (s *shell) want(text, name string, args ...string) {
	if got := s.run(name, args...); s.err == nil && !strings.Contains(got, text) {
		s.err = fmt.Errorf("%s %q doesn't print %q, but:\n%s", name, args, text, got)
	}
}

// plainGit keeps the user's settings, such as hooks and signing, from git, and git from the network.
func plainGit() []string {
	return []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file"}
}
