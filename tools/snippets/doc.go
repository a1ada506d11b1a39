// Package snippets holds the test that compiles the Go code in the manual.
package snippets
