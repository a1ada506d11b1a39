// Release checks that the working tree would make a good release. It publishes the tree in a temporary folder, as
// a module zip and as a git repository, and uses each as a user would. It needs git, and no network once the
// dependencies are in the module cache.
//
//	go run -C tools ./release
package main

import (
	"debug/buildinfo"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	modulePath = "github.com/tenon-ml/tenon"
	version    = "v0.0.1" // Always the same, so that the build cache serves the next check.

	largestZip, largestProgram = 10e6, 25e6
	slowestStart               = 10 * time.Millisecond
)

//go:embed testdata/program/main.go
var programSource []byte

func main() {
	dir, err := os.MkdirTemp("", "tenon-release")
	if err == nil {
		err = errors.Join(check(dir), os.RemoveAll(dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func check(dir string) error {
	r, err := publish(dir)
	if err != nil {
		return err
	}
	if err := wantSmaller("the module zip", r.zip(), largestZip); err != nil {
		return err
	}
	var program string
	for _, source := range []string{"zip", "git"} {
		user, err := r.newUser(source)
		if err == nil {
			err = installCommand(user, r.digits())
		}
		if err == nil {
			program, err = buildProgram(user, r.digits())
		}
		if err != nil {
			return fmt.Errorf("from %s: %w", source, err)
		}
		fmt.Printf("go install and go get work from %s\n", source)
	}
	return errors.Join(wantLean(program), wantSmaller("the program", program, largestProgram), wantQuickStart(program))
}

func installCommand(user shell, digits string) error {
	command := filepath.Join(user.dir, "tenon")
	user.run("go", "install", modulePath+"/cmd/tenon@"+version)
	user.want("tenon "+version+",", command, "version")
	user.want(`"digit": [7]`, command, "run", filepath.Join(digits, "model"),
		"--input", filepath.Join(digits, "seven.png"))
	return user.err
}

func buildProgram(user shell, digits string) (string, error) {
	program := filepath.Join(user.dir, "program.exe") // Windows needs the ending, and others don't mind it.
	user.err = os.WriteFile(filepath.Join(user.dir, "main.go"), programSource, 0o666)
	user.run("go", "mod", "init", "program")
	user.run("go", "get", modulePath+"@"+version)
	user.run("go", "build", "-o", program)
	user.want("[1] <nil>", program, filepath.Join(digits, "model"))
	return program, user.err
}

func wantSmaller(what, file string, limit float64) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	fmt.Printf("%s has %.1f MB\n", what, float64(info.Size())/1e6)
	if float64(info.Size()) >= limit {
		return fmt.Errorf("%s must stay under %g MB", what, limit/1e6)
	}
	return nil
}

func wantLean(program string) error {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return err
	}
	var linked []string
	for _, dependency := range info.Deps {
		linked = append(linked, dependency.Path)
	}
	fmt.Println("the program links", strings.Join(linked, ", "))
	for _, heavy := range []string{"grpc", "cloud.google.com", "google.golang.org/api", "github.com/aws"} {
		if slices.ContainsFunc(linked, func(path string) bool { return strings.Contains(path, heavy) }) {
			return fmt.Errorf("the program must link nothing of %s", heavy)
		}
	}
	return nil
}

// wantQuickStart takes the best of many starts, which a busy machine changes little.
func wantQuickStart(program string) error {
	best := time.Duration(math.MaxInt64)
	for range 200 {
		start := time.Now()
		if err := exec.Command(program).Run(); err != nil {
			return err
		}
		best = min(best, time.Since(start))
	}
	fmt.Printf("the program starts and ends in %.1f ms\n", best.Seconds()*1e3)
	if best >= slowestStart {
		return fmt.Errorf("the program must start in under %v; GODEBUG=inittrace=1 shows what delays it", slowestStart)
	}
	return nil
}
