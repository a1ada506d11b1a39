package vfs

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/status"
)

// NewMemory returns an empty file system in memory, like that of ram://. It behaves as an object store in which
// every host is a bucket, except that a file and a folder can't share a name.
func NewMemory() FileSystem { return &memory{root: newFolder(true)} }

type memory struct {
	mu   sync.RWMutex
	root *node
}

// node is a folder if it has a map of children, and otherwise a file, which never changes.
type node struct {
	children map[string]*node
	made     bool // The folder stays when it is empty.
	data     []byte
	modified time.Time
}

func newFolder(made bool) *node { return &node{children: map[string]*node{}, made: made} }

func (n *node) Info() Info {
	return Info{Size: int64(len(n.data)), Modified: n.modified, Folder: n.children != nil}
}

func (n *node) ReadRange(_ context.Context, p []byte, offset int64) error {
	copy(p, n.data[offset:])
	return nil
}

func (*node) Close() error { return nil }

func partsOf(name string) []string {
	_, host, path := location.Split(name)
	return strings.FieldsFunc(host+path, func(c rune) bool { return c == '/' })
}

// at returns the node at the end of a path, or nil.
func (n *node) at(parts []string) *node {
	for ; n != nil && len(parts) > 0; parts = parts[1:] {
		n = n.children[parts[0]]
	}
	return n
}

// put adds a node, over any file, with the folders that lead to it.
func (n *node) put(parts []string, added *node) error {
	if old := n.at(parts); old != nil && old.children != nil {
		return notAFile()
	}
	for _, part := range parts[:len(parts)-1] {
		if n.children[part] == nil {
			n.children[part] = newFolder(false)
		}
		if n = n.children[part]; n.children == nil {
			return status.Errorf(status.FailedPrecondition, "%q is not a folder", part)
		}
	}
	n.children[parts[len(parts)-1]] = added
	return nil
}

// cut removes a node, and the folders that were there only for its sake.
func (n *node) cut(parts []string) {
	if next := n.children[parts[0]]; len(parts) > 1 {
		if next.cut(parts[1:]); next.made || len(next.children) > 0 {
			return
		}
	}
	delete(n.children, parts[0])
}

func (m *memory) find(name string, folder bool) (*node, error) {
	switch n := m.root.at(partsOf(name)); {
	case n == nil:
		return nil, notFound()
	case folder && n.children == nil:
		return nil, notAFolder()
	case !folder && n.children != nil:
		return nil, notAFile()
	default:
		return n, nil
	}
}

func (m *memory) Stat(_ context.Context, name string) (Info, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if n := m.root.at(partsOf(name)); n != nil {
		return n.Info(), nil
	}
	return Info{}, notFound()
}

func (m *memory) List(_ context.Context, name string) ([]Info, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	folder, err := m.find(name, true)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(folder.children))
	for name, n := range folder.children {
		info := n.Info()
		info.Name = name
		infos = append(infos, info)
	}
	return infos, nil
}

func (m *memory) Open(_ context.Context, name string) (Reader, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	file, err := m.find(name, false)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (m *memory) Create(ctx context.Context, name string) (Writer, error) {
	if info, _ := m.Stat(ctx, name); info.Folder {
		return nil, notAFile()
	}
	return &memoryWriter{memory: m, name: name}, nil
}

type memoryWriter struct {
	bytes.Buffer
	memory *memory
	name   string
}

func (w *memoryWriter) Close() error {
	w.memory.mu.Lock()
	defer w.memory.mu.Unlock()
	return w.memory.root.put(partsOf(w.name), &node{data: w.Bytes(), modified: time.Now()})
}

func (w *memoryWriter) Abort() { w.Buffer = bytes.Buffer{} }

func (m *memory) Remove(_ context.Context, name string) error { return m.remove(name, false) }

func (m *memory) RemoveFolder(_ context.Context, name string) error { return m.remove(name, true) }

func (m *memory) remove(name string, folder bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	n, err := m.find(name, folder)
	switch {
	case err != nil:
		return err
	case len(n.children) > 0:
		return status.Errorf(status.FailedPrecondition, "it is not empty")
	case n != m.root:
		m.root.cut(partsOf(name))
	}
	return nil
}

func (m *memory) MakeFolder(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.root.at(partsOf(name)) != nil {
		return status.Errorf(status.AlreadyExists, "it is there already")
	}
	return m.root.put(partsOf(name), newFolder(true))
}

func (m *memory) Copy(_ context.Context, from, to string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	file, err := m.find(from, false)
	if err != nil {
		return err
	}
	return m.root.put(partsOf(to), &node{data: file.data, modified: time.Now()})
}
