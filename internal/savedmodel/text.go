package savedmodel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tenon-ml/tenon/internal/pb"
)

const (
	// maxTextDepth bounds the nesting of messages, which the parser doesn't do for those that it skips.
	maxTextDepth = 1000
	// unknownEnum stands for a value that is newer than the schema. No enum has it, and as a dtype it is no reference.
	unknownEnum = "99"
)

// plainText returns text as UTF-8 without a byte-order mark. Windows' editors and shells add one, or write UTF-16.
func plainText(text []byte) []byte {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(text, []byte("\xff\xfe")):
		order = binary.LittleEndian
	case bytes.HasPrefix(text, []byte("\xfe\xff")):
		order = binary.BigEndian
	default:
		return bytes.TrimPrefix(text, []byte("\ufeff"))
	}
	units := make([]uint16, len(text)/2-1)
	for i := range units {
		units[i] = order.Uint16(text[2+2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

// textToBinary encodes the text form of a message of m's type, without the fields that are newer than the schema.
func textToBinary(text []byte, m proto.Message) ([]byte, error) {
	text, err := numberUnknownEnums(plainText(text))
	if err != nil {
		return nil, err
	}
	options := prototext.UnmarshalOptions{DiscardUnknown: true, Resolver: packedTypes{new(protoregistry.Types)}}
	if err := options.Unmarshal(text, m); err != nil {
		// The library varies the space in its prefix on purpose.
		return nil, errors.New(strings.TrimLeft(strings.TrimPrefix(err.Error(), "proto:"), " \u00a0"))
	}
	return proto.Marshal(m)
}

// packedTypes finds the types of the messages that an Any holds. Only assets matter, and the rest are read as empty.
type packedTypes struct{ *protoregistry.Types }

func (packedTypes) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	if strings.HasSuffix(url, ".AssetFileDef") {
		return new(pb.AssetFileDef).ProtoReflect().Type(), nil
	}
	return new(emptypb.Empty).ProtoReflect().Type(), nil
}

// numberUnknownEnums replaces the names of newer dtypes and type classes, at which the parser would stop, by a
// number, which is how the binary format would give them. It also checks the depth.
func numberUnknownEnums(text []byte) ([]byte, error) {
	var out []byte
	copied, depth := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"' || c == '\'':
			for i++; i < len(text) && text[i] != c; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '#':
			for i < len(text) && text[i] != '\n' {
				i++
			}
		case c == '{' || c == '<' || c == '[':
			if depth++; depth > maxTextDepth {
				return nil, fmt.Errorf("its messages are nested past the depth limit of %d", maxTextDepth)
			}
		case c == '}' || c == '>' || c == ']':
			depth--
		case isWordByte(c):
			start := i
			for i+1 < len(text) && isWordByte(text[i+1]) {
				i++
			}
			if 'A' <= c && c <= 'Z' && isUnknownEnum(string(text[start:i+1])) {
				out, copied = append(append(out, text[copied:start]...), unknownEnum...), i+1
			}
		}
	}
	if out == nil {
		return text, nil
	}
	return append(out, text[copied:]...), nil
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func isUnknownEnum(word string) bool {
	known := true
	switch {
	case strings.HasPrefix(word, "DT_"):
		_, known = pb.DataType_value[word]
	case strings.HasPrefix(word, "TFT_"):
		_, known = pb.FullTypeId_value[word]
	case strings.HasSuffix(word, "_SPEC"):
		_, known = pb.TypeSpecProto_TypeSpecClass_value[word]
	}
	return !known
}
