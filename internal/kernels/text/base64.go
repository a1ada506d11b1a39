package text

import (
	"encoding/base64"
	"errors"
	"strings"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/ops"
)

func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

func encodeBase64(n *ops.Node) ops.Kernel {
	encoding := base64.RawURLEncoding
	if n.Bool("pad") {
		encoding = base64.URLEncoding
	}
	return convertEach(func(dst []byte, text string) ([]byte, error) {
		return encoding.AppendEncode(dst, bytesOf(text)), nil
	})
}

func decodeBase64(*ops.Node) ops.Kernel {
	return convertEach(func(dst []byte, text string) ([]byte, error) {
		if len(text)%4 == 0 {
			text = strings.TrimSuffix(strings.TrimSuffix(text, "="), "=")
		}
		if strings.Contains(text, "\n") || strings.Contains(text, "\r") {
			return nil, errors.New("base64 text must not have line breaks")
		}
		dst, err := base64.RawURLEncoding.AppendDecode(dst, bytesOf(text))
		if err != nil && strings.ContainsAny(text, "+/") {
			err = errors.New("base64 text must use the web-safe alphabet, with - and _ in place of + and /")
		}
		return dst, err
	})
}
