package faults

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
)

// shelf is a name under which two versions of a network replace each other.
type shelf struct {
	keeping
	t        *testing.T
	name     string
	versions [2]network
	contents [2]func() bool
	held     int
	files    []string
}

func newShelf(t *testing.T, k keeping, dir string) *shelf {
	s := &shelf{keeping: k, t: t, name: filepath.Join(dir, "kept"), held: 1}
	for i := range s.versions {
		s.versions[i] = newNetwork(i)
		must(0, k.save(s.versions[i], t.Context(), s.name))
		want := k.read(t, s.name)
		s.contents[i] = func() bool { return allSame(k.read(t, s.name), want) }
	}
	s.files = s.list()
	return s
}

func (s *shelf) list() (names []string) {
	must(0, filepath.WalkDir(filepath.Dir(s.name), func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}

// replace saves the other version. It fails the test unless that is then there, or after an error the old one is.
func (s *shelf) replace(ctx context.Context) (err error) {
	wantClosed(s.t, func() { err = s.save(s.versions[1-s.held], ctx, s.name) })
	if err == nil {
		s.held = 1 - s.held
	}
	if !s.contents[s.held]() {
		s.t.Fatalf("the save gave %v, and version %d is not there", err, s.held)
	}
	return err
}

// wantTidy fails the test if files are left that a save without faults doesn't leave.
func (s *shelf) wantTidy() {
	if got := s.list(); !slices.Equal(got, s.files) {
		s.t.Fatalf("the files are %q, want %q", got, s.files)
	}
}
