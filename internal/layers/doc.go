// Package layers holds the tests of what may import what. docs/architecture.md gives the reasons.
package layers
