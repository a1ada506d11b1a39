package main

// #cgo CFLAGS: -I${SRCDIR}/include -std=gnu11 -Wall -Werror=implicit-function-declaration
// #cgo LDFLAGS: -ldl
import "C"

import "embed"

// The go command watches only this folder's own headers. Embedding the public ones makes it rebuild when they change,
// and the linker drops them again.
//
//go:embed include
var _ embed.FS
