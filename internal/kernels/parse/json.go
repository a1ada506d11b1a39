package parse

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tenon-ml/tenon/internal/ops"
)

// jsonExample is an Example in the JSON form of protocol buffers. A feature maps the name of its kind to its list.
type jsonExample struct {
	Features *struct {
		Feature map[string]map[string]*struct{ Value []json.RawMessage }
	}
}

func decodeJSON(*ops.Node) ops.Kernel {
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, Run: func(c *ops.Call) error {
		for i, text := range texts(c.In[0]) {
			record, err := serializeJSON(text)
			if err != nil {
				return ops.Invalidf("element %d is not an Example in JSON: %v", i, err)
			}
			texts(c.Out[0])[i] = string(record)
		}
		return nil
	}}
}

func appendField(message []byte, tag byte, value []byte) []byte {
	return protowire.AppendBytes(append(message, tag), value)
}

func serializeJSON(text string) ([]byte, error) {
	var example jsonExample
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&example); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows it")
	}
	if example.Features == nil {
		return nil, nil
	}
	var features []byte
	for _, key := range slices.Sorted(maps.Keys(example.Features.Feature)) {
		var feature []byte
		for kind, list := range example.Features.Feature[key] {
			if list == nil {
				continue
			} else if feature != nil {
				return nil, errors.New("a feature has several lists")
			}
			var err error
			if feature, err = serializeList(kind, list.Value); err != nil {
				return nil, err
			}
		}
		entry := appendField(appendField(nil, firstBytes, []byte(key)), secondBytes, feature)
		features = appendField(features, firstBytes, entry)
	}
	return appendField(nil, firstBytes, features), nil
}

// serializeList returns the Feature message for a list. Its numbers may be quoted.
func serializeList(kind string, values []json.RawMessage) ([]byte, error) {
	var tag byte
	var add func(list []byte, text string) ([]byte, error)
	switch kind {
	case "bytesList", "bytes_list":
		tag, add = firstBytes, func(list []byte, text string) ([]byte, error) {
			text = strings.ReplaceAll(strings.ReplaceAll(strings.TrimRight(text, "="), "-", "+"), "_", "/")
			value, err := base64.RawStdEncoding.DecodeString(text)
			return appendField(list, firstBytes, value), err
		}
	case "floatList", "float_list":
		tag, add = secondBytes, func(list []byte, text string) ([]byte, error) {
			value, err := strconv.ParseFloat(text, 32)
			return binary.LittleEndian.AppendUint32(append(list, firstFixed32), math.Float32bits(float32(value))), err
		}
	case "int64List", "int64_list":
		tag, add = thirdBytes, func(list []byte, text string) ([]byte, error) {
			value, err := parseWhole(text)
			return binary.AppendUvarint(append(list, firstVarint), uint64(value)), err
		}
	default:
		return nil, errors.New("a feature has the unknown field " + strconv.Quote(kind))
	}
	var list []byte
	for _, value := range values {
		var err error
		text := string(value)
		if text == "null" && tag != firstBytes {
			text = "0"
		} else if tag == firstBytes || value[0] == '"' {
			if err = json.Unmarshal(value, &text); err != nil {
				return nil, err
			}
		}
		if list, err = add(list, text); err != nil {
			return nil, err
		}
	}
	return appendField(nil, tag, list), nil
}

// parseWhole also takes a whole number that is written as a float is, such as 3.0 or 1e2, if that is exact.
func parseWhole(text string) (int64, error) {
	const exact = 1 << 53
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		if x, bad := strconv.ParseFloat(text, 64); bad == nil && x == math.Trunc(x) && math.Abs(x) < exact {
			return int64(x), nil
		}
	}
	return value, err
}
