package text

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// What a decoder gives in place of a character.
const (
	malformed rune = -1
	byteOrder rune = -2 // A mark that only chose the encoding.
)

// decoder returns the character of text that begins at a byte, and its size.
type decoder func(text string, at int) (r rune, size int)

// plainName drops what does not distinguish the names of encodings.
func plainName(name string) string {
	return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name))
}

// decoderFor returns the decoder of a Unicode or single-byte encoding, or nil.
func decoderFor(name string) decoder {
	big16, little16 := decodeUTF16(binary.BigEndian), decodeUTF16(binary.LittleEndian)
	big32, little32 := decodeUTF32(binary.BigEndian), decodeUTF32(binary.LittleEndian)
	switch name = plainName(name); name {
	case "utf8":
		return decodeUTF8
	case "utf16be":
		return big16
	case "utf16le":
		return little16
	case "utf16":
		return byMark(big16, little16, "\xff\xfe")
	case "utf32be":
		return big32
	case "utf32le":
		return little32
	case "utf32":
		return byMark(big32, little32, "\xff\xfe\x00\x00")
	case "ascii", "usascii":
		return func(text string, at int) (rune, int) { return decodeUTF8(text[at:at+1], 0) }
	case "latin1", "l1":
		name = "iso88591"
	}
	for _, encoding := range charmap.All {
		m, ok := encoding.(*charmap.Charmap)
		if !ok {
			continue
		}
		if own := plainName(m.String()); own == name || strings.Replace(own, "windows", "cp", 1) == name {
			return decodeSingleBytes(m)
		}
	}
	return nil
}

// decodeUTF8 takes the longest beginning of a valid sequence as one fault, as ICU does.
func decodeUTF8(text string, at int) (rune, int) {
	if text[at] < utf8.RuneSelf {
		return rune(text[at]), 1
	}
	text = text[at:]
	r, size := utf8.DecodeRuneInString(text)
	if r != utf8.RuneError || size > 1 {
		return r, size
	}
	for size < len(text) && !utf8.FullRuneInString(text[:size+1]) {
		size++
	}
	return malformed, size
}

// repairUTF8 puts U+FFFD in place of each fault.
func repairUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var built []byte
	for at := 0; at < len(text); {
		r, size := decodeUTF8(text, at)
		built, at = utf8.AppendRune(built, r), at+size
	}
	return string(built)
}

func decodeUTF16(order binary.ByteOrder) decoder {
	return func(text string, at int) (rune, int) {
		rest := bytesOf(text[at:])
		if len(rest) < 2 {
			return malformed, len(rest)
		}
		first := rune(order.Uint16(rest))
		switch {
		case !utf16.IsSurrogate(first):
			return first, 2
		case first >= 0xdc00:
			return malformed, 2
		case len(rest) < 4:
			return malformed, len(rest)
		}
		if r := utf16.DecodeRune(first, rune(order.Uint16(rest[2:]))); r != utf8.RuneError {
			return r, 4
		}
		return malformed, 2
	}
}

func decodeUTF32(order binary.ByteOrder) decoder {
	return func(text string, at int) (rune, int) {
		if rest := bytesOf(text[at:]); len(rest) >= 4 && utf8.ValidRune(rune(order.Uint32(rest))) {
			return rune(order.Uint32(rest)), 4
		}
		return malformed, min(len(text)-at, 4)
	}
}

// byMark returns the decoder that is big-endian unless the text begins with the other order's mark.
func byMark(big, little decoder, littleMark string) decoder {
	return func(text string, at int) (rune, int) {
		decode := big
		if strings.HasPrefix(text, littleMark) {
			decode = little
		}
		r, size := decode(text, at)
		if at == 0 && r == 0xfeff {
			r = byteOrder
		}
		return r, size
	}
}

func decodeSingleBytes(m *charmap.Charmap) decoder {
	return func(text string, at int) (rune, int) {
		switch r := m.DecodeByte(text[at]); {
		case r != utf8.RuneError:
			return r, 1
		case unicode.IsControl(rune(text[at])): // ICU reads an unassigned byte from 0x80 to 0x9f as that control.
			return rune(text[at]), 1
		default:
			return malformed, 1
		}
	}
}

// encoderFor returns the function that appends a character in one of the ops' three output encodings.
func encoderFor(name string) func(built []byte, r rune) []byte {
	switch name {
	case "UTF-16-BE":
		return func(built []byte, r rune) []byte {
			var units [2]uint16
			for _, unit := range utf16.AppendRune(units[:0], r) {
				built = binary.BigEndian.AppendUint16(built, unit)
			}
			return built
		}
	case "UTF-32-BE":
		return func(built []byte, r rune) []byte {
			if !utf8.ValidRune(r) {
				r = utf8.RuneError
			}
			return binary.BigEndian.AppendUint32(built, uint32(r))
		}
	default:
		return utf8.AppendRune
	}
}
