package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// printable escapes what a terminal would obey rather than show, because names come from models and files.
func printable(text string) string {
	var out strings.Builder
	for _, char := range text {
		if unicode.IsGraphic(char) || char == '\n' || char == '\t' {
			out.WriteRune(char)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(char), "'"))
		}
	}
	return out.String()
}

// noteHandler prints log records as plain lines that begin with "note: ".
type noteHandler struct {
	out   io.Writer
	mu    *sync.Mutex
	attrs []slog.Attr
}

func newLogger(out io.Writer) *slog.Logger {
	return slog.New(noteHandler{out: out, mu: new(sync.Mutex)})
}

func (noteHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h noteHandler) WithGroup(string) slog.Handler { return h }

func (h noteHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

func (h noteHandler) Handle(_ context.Context, record slog.Record) error {
	words := []string{strings.TrimSuffix(record.Message, "\n")}
	record.AddAttrs(h.attrs...)
	for attr := range record.Attrs {
		words = append(words, attr.String())
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	_, err := fmt.Fprintln(h.out, "note:", printable(strings.Join(words, " ")))
	return err
}
