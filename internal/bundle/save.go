package bundle

import (
	"io"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/status"
)

// Save writes a bundle under a claimed prefix, so that at any moment the old bundle or the new one is whole.
//
// Replacing the index is the one step that changes what a reader finds. The values must be in place by then, under
// a name that the old index doesn't use. A data file's name has the number of shards in it, and the index gives that
// number. So a bundle of one shard is replaced by one that claims two, and that is then relinked to the usual name.
func Save(d durable.Disk, prefix string, values map[string]*dense.Constant) error {
	s := saving{Disk: d, prefix: prefix, temporary: durable.Beside(prefix, "new")}
	shards := 1
	switch old, err := readIndex(sandbox.Host{Context: d.Context}, prefix); {
	case err == nil && old.header.GetNumShards() == 1:
		shards = 2
	case err != nil && status.CodeOf(err) != status.NotFound && status.CodeOf(err) != status.DataLoss:
		return err
	}
	s.folder = location.Dir(prefix)
	if err := d.MakeFolder(s.folder); err != nil {
		return err
	}
	defer d.Remove(s.temporary) //nolint:errcheck // What is left does no harm, and the next save removes it.
	writeValues := func(w io.Writer) error { return s.writeValues(w, values) }
	if err := s.replace(ShardName(prefix, 0, shards), writeValues); err != nil {
		return err
	}
	if err := s.commit(shards); err != nil {
		return err
	}
	// The new bundle is whole from here on, so a failure, as where there are no hard links, only leaves it untidy.
	if shards == 1 || s.relink() == nil {
		s.removeOtherShards()
	}
	return nil
}

type saving struct {
	durable.Disk
	prefix, folder, temporary string
	entries                   entrySet
}

func (s *saving) replace(name string, fill func(io.Writer) error) error {
	return s.Replace(name, s.temporary, fill)
}

func (s *saving) writeValues(data io.Writer, values map[string]*dense.Constant) error {
	w := NewWriter(data)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := w.Add(key, values[key].Tensor()); err != nil {
			return err
		}
	}
	s.entries = w.entries
	return w.data.Flush()
}

func (s *saving) commit(shards int) error {
	return s.replace(IndexName(s.prefix), func(w io.Writer) error { return s.entries.writeIndex(w, shards, hostOrder()) })
}

func (s *saving) relink() error {
	if err := s.Duplicate(ShardName(s.prefix, 0, 2), ShardName(s.prefix, 0, 1), s.temporary); err != nil {
		return err
	}
	return s.commit(1)
}

func (s *saving) removeOtherShards() {
	folder, base := path.Split(location.Slashed(s.prefix))
	isSuffix := regexp.MustCompile(`^\.data-\d{5}-of-\d{5}$`).MatchString
	entries, _ := s.List(s.folder) // As below.
	for _, entry := range entries {
		name := entry.Name
		if len(name) > len(base) && name[:len(base)] == base && isSuffix(name[len(base):]) &&
			name != ShardName(base, 0, 1) {
			_ = s.Remove(folder + name) // Nothing refers to it.
		}
	}
}
