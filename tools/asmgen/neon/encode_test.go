package neon

import (
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
)

// committed returns the text of every arm64 assembly file of the main module, by its path.
func committed(t *testing.T) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir("../../../internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_arm64.s") {
			return err
		}
		text, err := os.ReadFile(path)
		files[path] = string(text)
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

// spelling removes what differs between disassemblers: spaces, and the way to write zero.
var spelling = strings.NewReplacer(" ", "", "#0x0", "#0")

func TestWordsAreWhatTheirCommentsSay(t *testing.T) {
	word := regexp.MustCompile(`WORD \$(\w+)(?: // (.*))?`)
	for path, text := range committed(t) {
		for _, match := range word.FindAllStringSubmatch(text, -1) {
			bits, err := strconv.ParseUint(match[1], 0, 32)
			if err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			decoded, err := arm64asm.Decode(binary.LittleEndian.AppendUint32(nil, uint32(bits)))
			if got := arm64asm.GNUSyntax(decoded); err != nil || spelling.Replace(got) != spelling.Replace(match[2]) {
				t.Fatalf("%s: %s is %q (%v)", path, match[0], got, err)
			}
		}
	}
}

func TestGosRegistersAreLeftAlone(t *testing.T) {
	reserved := regexp.MustCompile(`\b[Rxw](18|2[789]|30)\b`)
	for path, text := range committed(t) {
		if found := reserved.FindString(text); found != "" {
			t.Errorf("%s uses %s", path, found)
		}
	}
}

func TestEveryReturnRestoresTheMode(t *testing.T) {
	for path, text := range committed(t) {
		for function := range strings.SplitSeq(text, "\nTEXT ") {
			restored := strings.Count(function, "MSR R19, FPCR\n\tRET\n")
			if strings.Contains(function, "FPCR") && restored != strings.Count(function, "\tRET\n") {
				name, _, _ := strings.Cut(function, "(")
				t.Errorf("%s: %s returns with denormals flushed", path, name)
			}
		}
	}
}
