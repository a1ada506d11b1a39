// Package layers holds the tests of what may import what, and of what a public package must have.
// docs/architecture.md gives the reasons.
package layers
