package tensorio

import (
	"archive/zip"
	"bytes"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/status"
)

func (r *Reader) readNPZ(data []byte) (Tensors, error) {
	members, names, err := openNPZ(data)
	if err != nil {
		return nil, err
	}
	tensors := Tensors{}
	var unused []string
	for i, name := range names {
		input, found := r.find(name)
		if !found && len(names) == 1 {
			input, found = r.sole()
		}
		if !found {
			unused = append(unused, name)
			continue
		}
		if tensors[input.Key] != nil {
			return nil, invalid("two arrays are named %s", quote(name))
		}
		t, err := readMember(members[i])
		if err == nil {
			tensors[input.Key], err = r.convert(t, input.DType)
		}
		if err != nil {
			return nil, status.Annotate(err, "array %s", quote(name))
		}
	}
	if len(tensors) == 0 {
		return r.bindUnnamed(members, names)
	}
	if len(unused) > 0 {
		r.notef("left out the arrays that match no input: %s", quoteAll(unused))
	}
	return tensors, nil
}

func openNPZ(data []byte) (members []*zip.File, names []string, err error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, nil, status.Errorf(status.DataLoss, "this is not a whole archive of numpy.savez: %w", err)
	}
	for _, file := range archive.File {
		if file.Name == "xl/workbook.xml" || file.Name == "content.xml" {
			return nil, nil, invalid("this is a spreadsheet's workbook; save the sheet as CSV")
		}
		if name, ok := strings.CutSuffix(file.Name, ".npy"); ok && !strings.HasPrefix(path.Base(name), "._") {
			members, names = append(members, file), append(names, name)
		}
	}
	if len(members) == 0 {
		return nil, nil, invalid("this zip archive holds no .npy array; unpack it, or save arrays with numpy.savez")
	}
	return members, names, nil
}

func readMember(file *zip.File) (*dense.Tensor, error) {
	const copies = 3 // The parts that are read, the whole, and the tensor.
	size := int(min(file.UncompressedSize64, math.MaxInt))
	if err := limits.CheckRoom("unpacking it", dense.MulSizes(size, copies)); err != nil {
		return nil, err
	}
	content, err := file.Open()
	if err != nil {
		return nil, status.Errorf(status.DataLoss, "%w", err)
	}
	defer func() { _ = content.Close() }() // Nothing was written.
	data, err := io.ReadAll(content)
	if err != nil {
		return nil, status.Errorf(status.DataLoss, "%w", err)
	}
	return decodeNPY(data)
}

// bindUnnamed takes arr_0, arr_1 and so on. A signature's inputs have no order, so only shapes and dtypes can tell
// which is which.
func (r *Reader) bindUnnamed(members []*zip.File, names []string) (Tensors, error) {
	unclear := invalid("the arrays are %s, and the inputs %s; name the arrays, as in numpy.savez(f, **{%q: a})",
		quoteAll(names), quoteAll(r.keys()), r.Inputs[0].Key)
	if slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, "arr_") }) {
		return nil, unclear
	}
	tensors := Tensors{}
	var pairs []string
	for i, member := range members {
		t, err := readMember(member)
		if err != nil {
			return nil, status.Annotate(err, "array %s", quote(names[i]))
		}
		fitting := slices.DeleteFunc(slices.Clone(r.Inputs), func(input Input) bool {
			return !input.Shape.Compatible(t.Shape()) || (input.DType == dense.String) != (t.DType() == dense.String)
		})
		if len(fitting) == 0 {
			continue
		}
		input := fitting[0]
		if len(fitting) > 1 || tensors[input.Key] != nil {
			return nil, unclear
		}
		if tensors[input.Key], err = r.convert(t, input.DType); err != nil {
			return nil, status.Annotate(err, "array %s", quote(names[i]))
		}
		pairs = append(pairs, quote(names[i])+" for "+quote(input.Key))
	}
	if len(tensors) == 0 {
		return nil, unclear
	}
	r.notef("by their shapes, took %s", strings.Join(pairs, ", "))
	return tensors, nil
}
