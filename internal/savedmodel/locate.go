package savedmodel

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/internal/durable"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/status"
)

// locate returns the file that holds the graph of the model at name, and the version folder if it chose one.
func locate(fsys fs.FS, name string) (file, version string, err error) {
	info, err := fs.Stat(fsys, name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && exists(fsys, bundle.IndexName(name)):
		return "", "", notAModel(name, "a checkpoint", exportCheckpoint)
	case errors.Is(err, fs.ErrNotExist) && location.IsLocal(name): // A store says more, as that its bucket is missing.
		return "", "", status.Errorf(status.NotFound, "there is no model at %s: %w", name, fs.ErrNotExist)
	case err != nil:
		return "", "", status.Annotate(err, "reading the model")
	case !info.IsDir():
		return name, "", nil
	}
	if file := graphFile(fsys, name); file != "" {
		return file, "", nil
	}
	if version = highestVersion(fsys, name); version != "" {
		name = location.Join(name, version)
		if file := graphFile(fsys, name); file != "" {
			return file, version, nil
		}
	}
	return "", "", explainFolder(fsys, name)
}

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Stat(fsys, name)
	return err == nil
}

// graphNames are the names of a SavedModel's graph, with the one to prefer first.
var graphNames = [...]string{"saved_model.pb", "saved_model.pbtxt"}

// graphFile returns the path of a SavedModel folder's graph, or "".
func graphFile(fsys fs.FS, dir string) string {
	for _, base := range graphNames {
		// A fault of a store must not pass for an absence, and shows again when the file is read.
		name := location.Join(dir, base)
		if _, err := fs.Stat(fsys, name); err == nil || !location.IsLocal(dir) && isFault(err) {
			return name
		}
	}
	if staging := location.Join(dir, durable.Staging); !location.IsLocal(dir) && exists(fsys, staging) {
		return graphFile(fsys, staging)
	}
	return ""
}

func isFault(err error) bool {
	return status.CodeOf(err) != status.NotFound && status.CodeOf(err) != status.FailedPrecondition
}

// isBeingMade reports whether a folder's first save has yet to finish.
func isBeingMade(fsys fs.FS, dir string) bool {
	return !location.IsLocal(dir) && exists(fsys, location.Join(dir, durable.Staging)) && graphFile(fsys, dir) == ""
}

// highestVersion returns the folder in dir whose name is the highest number, or "".
func highestVersion(fsys fs.FS, dir string) string {
	entries, _ := fs.ReadDir(fsys, dir) // explainFolder reports a failure.
	number := func(entry fs.DirEntry) int64 {
		if n, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			return n
		}
		return -1
	}
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(number(b), number(a)) })
	for _, entry := range entries {
		if number(entry) < 0 {
			break
		}
		// The entry may be a link to a folder.
		name := location.Join(dir, entry.Name())
		if info, err := fs.Stat(fsys, name); (entry.IsDir() || err == nil && info.IsDir()) && !isBeingMade(fsys, name) {
			return entry.Name()
		}
	}
	return ""
}

// explainFolder says what a folder without a graph file holds instead.
func explainFolder(fsys fs.FS, dir string) error {
	const mostListed = 8
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return status.Annotate(err, "reading the model")
	}
	var names, models []string
	var foreign error
	for _, entry := range entries {
		names = append(names, entry.Name())
		name := location.Join(dir, entry.Name())
		if holdsModel(fsys, name) {
			models = append(models, name)
		} else if foreign == nil && hasForeignName(entry.Name()) {
			_, foreign = readFile(fsys, name, "", nil)
		}
	}
	missing := func(more string) error {
		return status.Errorf(status.NotFound, "the folder %s has no saved_model.pb or saved_model.pbtxt%s", dir, more)
	}
	list := func(names []string) string {
		if len(names) > mostListed {
			names = append(names[:mostListed], "...")
		}
		return strings.Join(names, ", ")
	}
	switch parent := location.Dir(dir); {
	case len(models) > 0:
		return missing("; give the model inside it: " + list(models))
	case slices.Contains(names, "saved_model.cpb"):
		return status.Errorf(status.Unimplemented,
			"%s is a SavedModel in the chunked format (saved_model.cpb); save it without experimental_image_format",
			dir)
	case graphFile(fsys, parent) != "":
		return missing("; give the folder above it, " + parent)
	case slices.Contains(names, "config.json") && slices.Contains(names, "model.weights.h5"):
		return notAModel(dir, "an unpacked Keras model", exportKeras(dir))
	case foreign != nil:
		return foreign
	case slices.ContainsFunc(names, isCheckpointFile):
		return notAModel(dir, "a folder of checkpoints", exportCheckpoint)
	case len(names) == 0:
		return missing(": it is empty")
	}
	return missing(", only " + list(names))
}

// holdsModel reports whether name looks like something that Read would take.
func holdsModel(fsys fs.FS, name string) bool {
	if extension := path.Ext(name); extension == ".pb" || extension == ".pbtxt" {
		f := formatOf(peek(fsys, name))
		return f != unknownFormat && f != metaGraphFile && f != onnxModel
	}
	return graphFile(fsys, name) != "" || graphFile(fsys, location.Join(name, highestVersion(fsys, name))) != ""
}

func hasForeignName(base string) bool {
	return base == "model.json" ||
		slices.Contains([]string{".keras", ".h5", ".hdf5", ".tflite", ".onnx", ".pt", ".pth", ".safetensors",
			".zip", ".tar", ".gz", ".tgz"}, path.Ext(base))
}
