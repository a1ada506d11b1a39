// Package capipb holds the messages that only the C API hands out. They are generated with those of package pb, and
// kept apart so that Go programs don't link them.
package capipb
