package main

import (
	"bytes"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

// release is a folder with the working tree as a git repository and as a module proxy, and with a module cache.
type release struct {
	dir string
	// dependencies is the developer's own module cache, which serves as a proxy for all other modules.
	dependencies string
}

func (r release) repository() string { return filepath.Join(r.dir, "repository") }
func (r release) proxy() string      { return filepath.Join(r.dir, "proxy") }
func (r release) cache() string      { return filepath.Join(r.dir, "cache") }
func (r release) zip() string        { return filepath.Join(r.proxy(), modulePath, "@v", version+".zip") }

// digits is the example in the module that a user has downloaded.
func (r release) digits() string {
	return filepath.Join(r.cache(), modulePath+"@"+version, "examples", "digits")
}

func publish(dir string) (release, error) {
	var tree shell
	tree.dir = tree.run("git", "rev-parse", "--show-toplevel")
	tree.run("go", "mod", "download")
	r := release{dir, filepath.Join(tree.run("go", "env", "GOMODCACHE"), "cache", "download")}
	names := tree.run("git", "ls-files", "--cached", "--others", "--exclude-standard", "-z")
	if tree.err != nil {
		return r, tree.err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		err := copyFile(filepath.Join(tree.dir, name), filepath.Join(r.repository(), name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // Git lists a deleted file until that is staged.
			return r, err
		}
	}
	if err := r.fillProxy(); err != nil {
		return r, err
	}
	git := shell{dir: r.repository(), env: plainGit()}
	git.run("git", "init")
	git.run("git", "add", "--all", "--force")
	git.run("git", "-c", "user.name=release", "-c", "user.email=", "commit", "--message", version)
	git.run("git", "tag", version)
	return r, git.err
}

func (r release) fillProxy() error {
	var archive bytes.Buffer
	published := module.Version{Path: modulePath, Version: version}
	if err := zip.CreateFromDir(&archive, published, r.repository()); err != nil {
		return err
	}
	versions := filepath.Dir(r.zip())
	return errors.Join(
		writeFile(r.zip(), archive.Bytes()),
		writeFile(filepath.Join(versions, "list"), []byte(version+"\n")),
		writeFile(filepath.Join(versions, version+".info"), []byte(`{"Version": "`+version+`"}`)),
		copyFile(filepath.Join(r.repository(), "go.mod"), filepath.Join(versions, version+".mod")),
	)
}

// newUser returns a shell in an empty folder that has yet to download the module, and can do so only from one source.
func (r release) newUser(source string) (shell, error) {
	user := shell{dir: filepath.Join(r.dir, "user-"+source)}
	proxies, direct := fileURL(r.proxy())+","+fileURL(r.dependencies), "none"
	if source == "git" {
		proxies, direct = fileURL(r.dependencies), modulePath
	}
	user.env = append(plainGit(),
		"GOPROXY="+proxies, "GONOPROXY="+direct, "GOSUMDB=off", "GOWORK=off", "CGO_ENABLED=0",
		"GOMODCACHE="+r.cache(), "GOBIN="+user.dir, "GOFLAGS=-modcacherw -trimpath",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+fileURL(r.repository())+".insteadOf",
		"GIT_CONFIG_VALUE_0=https://"+modulePath)
	return user, errors.Join(
		os.Mkdir(user.dir, 0o777),
		os.RemoveAll(filepath.Join(r.cache(), modulePath+"@"+version)),
		os.RemoveAll(filepath.Join(r.cache(), "cache", "download", modulePath)),
	)
}

func fileURL(dir string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}).String()
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return writeFile(to, data)
}

func writeFile(name string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, data, 0o666))
}
