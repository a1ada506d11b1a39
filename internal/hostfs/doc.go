// Package hostfs has the calls on local files whose rules differ between operating systems.
package hostfs
