package table

import (
	"io/fs"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/numeral"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/status"
)

// The indices that choose something other than a column of a line.
const (
	wholeLine  = -2
	lineNumber = -1
)

// vocabulary says how to read a text file that has one entry on each line.
type vocabulary struct {
	keyIndex, valueIndex int
	size                 int // How many lines to use, or -1 for all.
	delimiter            string
	offset               int
}

func initializeFromFile(n *ops.Node) ops.Kernel {
	v := vocabulary{
		keyIndex: n.Int("key_index"), valueIndex: n.Int("value_index"), size: n.Int("vocab_size"),
		delimiter: n.String("delimiter"), offset: n.Int("offset"),
	}
	if len(v.delimiter) != 1 {
		n.Invalidf("the delimiter must be one byte, and is %q", v.delimiter)
	}
	return ops.Kernel{State: ops.Effect, Run: onTable(func(c *ops.Call, t *table) error {
		if c.In[1].Rank() != 0 || dense.Data[string](c.In[1])[0] == "" {
			return ops.Invalidf("filename must be one string that is not empty")
		}
		if t.kind == static && t.entries.Load() != nil {
			return nil
		}
		path := dense.Data[string](c.In[1])[0]
		if c.Env.Files == nil {
			return status.Errorf(status.PermissionDenied, "the graph may not read %s", path)
		}
		content, err := fs.ReadFile(sandbox.Within(c.Env.Context, c.Env.Files), path)
		if err == nil {
			err = v.fill(t, string(content))
		}
		if err != nil {
			return status.Annotate(err, "vocabulary %s", path)
		}
		return nil
	})}
}

func (v vocabulary) fill(t *table, content string) error {
	lines, err := v.lines(content)
	if err != nil {
		return err
	}
	keys, err := v.column(lines, v.keyIndex, t.key)
	if err != nil {
		return err
	}
	values, err := v.column(lines, v.valueIndex, t.value)
	if err != nil {
		return err
	}
	return t.initialize(keys, values)
}

// lines returns the lines that are used. Like TensorFlow, it drops every carriage return, and keeps a byte order
// mark as part of the first line, since that is what the model was trained with.
func (v vocabulary) lines(content string) ([]string, error) {
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(content, "\r", "")) {
		if len(lines) == v.size {
			break
		}
		if line = strings.TrimSuffix(line, "\n"); line == "" {
			return nil, ops.Invalidf("line %d is empty", len(lines)+1)
		}
		lines = append(lines, line)
	}
	if len(lines) < v.size {
		return nil, ops.Invalidf("vocab_size is %d, and the file has %d lines", v.size, len(lines))
	}
	if len(lines) == 0 {
		return nil, status.Errorf(status.OutOfRange, "it has no entries")
	}
	return lines, nil
}

// column returns what an index chooses from each line.
func (v vocabulary) column(lines []string, index int, dtype dense.DType) (*dense.Tensor, error) {
	set := numeral.SetterFor(dtype)
	if set == nil || index == lineNumber && dtype != dense.Int64 || index == wholeLine && dtype.IsFloat() {
		return nil, ops.Invalidf("the index %d can't give %v", index, dtype)
	}
	out, err := dense.New(dtype, dense.Shape{len(lines)})
	if err != nil {
		return nil, err
	}
	for i, text := range lines {
		if index == lineNumber {
			out.SetInt(i, i+v.offset)
			continue
		}
		if index != wholeLine {
			fields := strings.Split(text, v.delimiter)
			if index >= len(fields) {
				return nil, ops.Invalidf("line %d needs %d columns that %q separates, and has %d",
					i+1, index+1, v.delimiter, len(fields))
			}
			text = fields[index]
		}
		if !set(out, i, text) {
			return nil, ops.Invalidf("line %d: %q is not a valid %v", i+1, text, dtype)
		}
		if dtype == dense.Int32 { // TensorFlow adds the offset to no other column.
			out.SetInt(i, out.Int(i)+v.offset)
		}
	}
	return out, nil
}
