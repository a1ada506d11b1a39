// Package tensorio reads and writes tensors in the files that people have: NumPy arrays, JSON, tables, lines of
// text, pictures and TensorProtos.
//
// Reading is guided by the inputs that a model wants. A value that doesn't fit is an error that gives its place,
// and whatever is skipped or assumed is told to [Reader.Note].
package tensorio

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Input describes a tensor that a model wants. Its shape may be partly unknown.
type Input struct {
	Key   string
	DType dense.DType
	Shape dense.Shape
	// Optional inputs are filled only by name, unless there is no other.
	Optional bool
}

// Tensors holds tensors by key.
type Tensors = map[string]*dense.Tensor

// Reader turns files into tensors for some inputs. The tensors have the inputs' dtypes, except that a TensorProto
// keeps its own. Checking their shapes, and that none is missing, is left to the model.
type Reader struct {
	// Inputs are those that a file may fill. A file that doesn't name its tensors needs exactly one.
	Inputs []Input
	// Note, unless nil, is told what was skipped or assumed.
	Note func(message string)
}

// Extensions lists those of the files that Read takes, without their dots.
func Extensions() []string {
	return []string{"npy", "npz", "json", "jsonl", "csv", "tsv", "txt", "png", "jpg", "jpeg", "gif", "bmp", "wav", "pb"}
}

// Read decodes the content of the file with this name. The first bytes decide its format where they can, and the
// name's extension otherwise.
func (r *Reader) Read(name string, data []byte) (Tensors, error) {
	if len(r.Inputs) == 0 {
		return nil, invalid("no input is left for this file to fill")
	}
	if err := refuseForeign(data); err != nil {
		return nil, err
	}
	switch format := formatOf(name, data); format {
	case "npy":
		return r.readOne(data, r.readNPY)
	case "npz":
		return r.readNPZ(data)
	case "json", "jsonl", "ndjson":
		return r.readJSON(decodeText(data), format != "json")
	case "csv", "tsv":
		return r.readTable(decodeText(data))
	case "txt":
		if input, found := r.sole(); found && input.DType == dense.String {
			return r.readOne(decodeText(data), r.readLines)
		}
		return r.readTable(decodeText(data))
	case "png", "jpg", "jpeg", "gif", "bmp":
		return r.readOne(data, r.readImage)
	case "wav":
		return r.readOne(data, readWhole)
	case "pb":
		return r.readOne(data, readProto)
	default:
		return nil, invalid("the extension %q names no format of tensors; use one of .%s",
			"."+format, strings.Join(Extensions(), ", ."))
	}
}

func formatOf(name string, data []byte) string {
	switch {
	case hasPrefix(data, npyMagic):
		return "npy"
	case hasPrefix(data, "PK\x03\x04"):
		return "npz"
	case hasPrefix(data, pngMagic):
		return "png"
	case hasPrefix(data, jpegMagic):
		return "jpg"
	}
	if extension := filepath.Ext(name); extension != "" {
		return strings.ToLower(extension[1:])
	}
	if text := bytes.TrimSpace(decodeText(data)); hasPrefix(text, "[") || hasPrefix(text, "{") {
		return "json"
	}
	return "txt"
}

// refuseForeign names the files that are commonly given by mistake.
func refuseForeign(data []byte) error {
	for _, kind := range [...]struct{ magic, advice string }{
		{"version https://git-lfs", "a Git LFS pointer, not the file itself; run `git lfs pull`"},
		{"\x1f\x8b\x08", "compressed with gzip; unpack it first"},
		{"\x89HDF\r\n", "an HDF5 file; save the array with numpy.save"},
		{"PAR1\x15", "a Parquet file; save the table as CSV"},
		{"\xd0\xcf\x11\xe0\xa1\xb1", "an Excel workbook; save the sheet as CSV"},
	} {
		if hasPrefix(data, kind.magic) {
			return invalid("this is %s", kind.advice)
		}
	}
	return nil
}

// readOne reads a file that holds one tensor without a name.
func (r *Reader) readOne(data []byte, read func([]byte, Input) (*dense.Tensor, error)) (Tensors, error) {
	input, err := r.onlyInput()
	if err != nil {
		return nil, err
	}
	t, err := read(data, input)
	if err != nil {
		return nil, err
	}
	return Tensors{input.Key: t}, nil
}

// sole returns the input for a tensor without a name.
func (r *Reader) sole() (sole Input, found bool) {
	required := 0
	for _, input := range r.Inputs {
		if !input.Optional || len(r.Inputs) == 1 {
			sole = input
			required++
		}
	}
	return sole, required == 1
}

func (r *Reader) onlyInput() (Input, error) {
	input, found := r.sole()
	if !found {
		return Input{}, invalid("this is one tensor without a name, and the inputs are %s; say which it is for",
			quoteAll(r.keys()))
	}
	return input, nil
}

// find returns the input that a file calls name. In a graph, "x" and "x:0" are one tensor.
func (r *Reader) find(name string) (Input, bool) {
	for _, spelling := range [...]string{name, name + ":0", strings.TrimSuffix(name, ":0")} {
		for _, input := range r.Inputs {
			if input.Key == spelling {
				return input, true
			}
		}
	}
	return Input{}, false
}

func (r *Reader) keys() []string {
	keys := make([]string, len(r.Inputs))
	for i, input := range r.Inputs {
		keys[i] = input.Key
	}
	return keys
}

func (r *Reader) notef(format string, args ...any) {
	if r.Note != nil {
		r.Note(fmt.Sprintf(format, args...))
	}
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

// quote makes a piece of a file fit for a message.
func quote(text string) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(text[:most]) + "..."
	}
	return strconv.Quote(text)
}

func quoteAll(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(quoted, ", ")
}
