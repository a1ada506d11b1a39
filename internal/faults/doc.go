// Package faults has only tests, which put the public API through damaged files, full disks, cancellation and crowds.
// docs/faults.md says how to run them at a larger scale.
package faults
