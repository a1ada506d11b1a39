package objects

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

const (
	defaultAttempts = 12 // About a quarter of a minute.
	pageSize        = 1000
)

// Store is a vfs.FileSystem and a vfs.Copier, once it has been configured.
type Store struct{ settings atomic.Pointer[settings] }

type settings struct {
	retry   Retry
	connect func(context.Context) (Service, error)

	mu      sync.Mutex
	service Service
}

// Configure says how later calls reach the service. The first of them connects, or the next if that fails.
// With no attempts, a request has the default number.
func (s *Store) Configure(attempts int, connect func(context.Context) (Service, error)) {
	s.settings.Store(&settings{retry: Retry{cmp.Or(max(attempts, 0), defaultAttempts)}, connect: connect})
}

// place is a name on a service.
type place struct {
	Name
	service Service
	retry   Retry
}

func (s *Store) find(ctx context.Context, address string) (place, error) {
	name, err := parse(address)
	if err != nil {
		return place{}, err
	}
	c := s.settings.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.service == nil {
		service, err := c.connect(context.WithoutCancel(ctx)) // A client keeps it, to renew its credentials.
		if err != nil {
			return place{}, err
		}
		c.service = service
	}
	return place{name, c.service, c.retry}, nil
}

func notFound() error   { return status.Errorf(status.NotFound, "there is no such object or folder") }
func notAFile() error   { return status.Errorf(status.FailedPrecondition, "it is a folder") }
func notAFolder() error { return status.Errorf(status.FailedPrecondition, "it is not a folder") }

// list returns what is in a folder, its marker included: everything, or at least enough entries if that is not 0.
func (p place) list(ctx context.Context, enough int) (all []Object, err error) {
	seen := map[string]bool{} // A folder may come on several pages.
	for token := ""; ; {
		var page []Object
		var next string
		err := p.retry.Do(ctx, ReplyLimit, func(a *Attempt) (err error) {
			page, next, err = p.service.List(a, p.inside(), token, cmp.Or(enough, pageSize))
			return err
		})
		if status.CodeOf(err) == status.NotFound {
			return nil, p.noBucket()
		} else if err != nil {
			return nil, err
		}
		for _, object := range page {
			if !seen[object.Key] {
				seen[object.Key], all = true, append(all, object)
			}
		}
		if next == "" || enough > 0 && len(all) >= enough {
			return all, nil
		}
		if next == token {
			return nil, status.Errorf(status.Internal, "the server gives the same page again and again")
		}
		token = next
	}
}

func (n Name) noBucket() error {
	return status.Errorf(status.NotFound, "there is no bucket %q; check its name, or create it", n.Bucket)
}

// stat prefers an object to a folder of the same name.
func (p place) stat(ctx context.Context) (object Object, folder bool, err error) {
	if p.Key != "" {
		err = p.retry.Do(ctx, ReplyLimit, func(a *Attempt) (err error) {
			object, err = p.service.Head(a, p.Name)
			return err
		})
		if err == nil || Transient(err) || ctx.Err() != nil {
			return object, false, err
		}
	}
	// A policy may allow a folder and deny its bare name. And a listing's refusal comes with reasons.
	switch entries, refusal := p.list(ctx, 1); {
	case refusal != nil:
		return object, false, refusal
	case len(entries) > 0 || p.Key == "":
		return Object{}, true, nil
	case status.CodeOf(err) == status.NotFound:
		return object, false, notFound()
	}
	return object, false, err
}

// file finds an object that is no folder.
func (s *Store) file(ctx context.Context, address string) (place, Object, error) {
	p, err := s.find(ctx, address)
	if err != nil {
		return p, Object{}, err
	}
	object, folder, err := p.stat(ctx)
	if folder {
		err = notAFile()
	}
	return p, object, err
}

// folder lists a folder that must be there.
func (s *Store) folder(ctx context.Context, address string, enough int) (place, []Object, error) {
	p, err := s.find(ctx, address)
	if err != nil {
		return p, nil, err
	}
	entries, err := p.list(ctx, enough)
	if err == nil && len(entries) == 0 && p.Key != "" {
		var appeared bool
		if _, appeared, err = p.stat(ctx); err == nil && !appeared {
			err = notAFolder()
		}
	}
	return p, entries, err
}

// Stat implements vfs.FileSystem.
func (s *Store) Stat(ctx context.Context, address string) (vfs.Info, error) {
	p, err := s.find(ctx, address)
	if err != nil {
		return vfs.Info{}, err
	}
	object, folder, err := p.stat(ctx)
	if folder {
		return vfs.Info{Folder: true}, nil
	}
	return object.info(), err
}

// List implements vfs.FileSystem. The folder's marker comes without a name.
func (s *Store) List(ctx context.Context, address string) ([]vfs.Info, error) {
	p, entries, err := s.folder(ctx, address, 0)
	infos := make([]vfs.Info, len(entries))
	for i, entry := range entries {
		name, folder := strings.CutSuffix(strings.TrimPrefix(entry.Key, p.inside().Key), "/")
		if !folder {
			infos[i] = entry.info()
		}
		infos[i].Name, infos[i].Folder = name, folder
	}
	return infos, err
}

// Remove implements vfs.FileSystem.
func (s *Store) Remove(ctx context.Context, address string) error {
	p, object, err := s.file(ctx, address)
	if err != nil {
		return err
	}
	return p.delete(ctx, object)
}

// delete is content if the version has gone, by whatever means.
func (p place) delete(ctx context.Context, object Object) error {
	err := p.retry.Do(ctx, ReplyLimit, func(a *Attempt) error { return p.service.Delete(a, object) })
	if gone(err) {
		return nil
	}
	return err
}

func gone(err error) bool {
	return status.CodeOf(err) == status.NotFound || status.CodeOf(err) == status.Aborted
}

// MakeFolder implements vfs.FileSystem.
func (s *Store) MakeFolder(ctx context.Context, address string) error {
	p, err := s.find(ctx, address)
	if err != nil {
		return err
	}
	exists := status.Errorf(status.AlreadyExists, "it is there already")
	switch _, _, err := p.stat(ctx); {
	case p.Key == "" || err != nil && status.CodeOf(err) != status.NotFound:
		return err
	case err == nil:
		return exists
	}
	return p.orNoBucket(p.retry.Do(ctx, ReplyLimit, func(a *Attempt) error {
		switch err := p.service.Put(a, p.inside(), nil, true); {
		case status.CodeOf(err) != status.Aborted:
			return err
		case a.Doubtful:
			return nil
		}
		return exists
	}))
}

// orNoBucket explains why a write is NOT_FOUND.
func (n Name) orNoBucket(err error) error {
	if status.CodeOf(err) == status.NotFound {
		return n.noBucket()
	}
	return err
}

// RemoveFolder implements vfs.FileSystem. It leaves a bucket in place.
func (s *Store) RemoveFolder(ctx context.Context, address string) error {
	p, entries, err := s.folder(ctx, address, 2)
	switch {
	case err != nil || len(entries) == 0:
		return err
	case len(entries) > 1 || entries[0].Key != p.inside().Key:
		return status.Errorf(status.FailedPrecondition, "it is not empty")
	}
	return p.delete(ctx, entries[0])
}
