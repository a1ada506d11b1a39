package philox

import (
	"math"
	"testing"
)

// The blocks are the known answers that the generator's authors publish.
func TestKnownBlocks(t *testing.T) {
	for stream, want := range map[Stream][4]uint32{
		{}: {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
		{math.MaxUint64, math.MaxUint64, math.MaxUint64}: {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
	} {
		if got := stream.Next(); got != want {
			t.Errorf("got %x, want %x", got, want)
		}
	}
}

func TestTheCounterCarries(t *testing.T) {
	if got := (Stream{Low: math.MaxUint64, High: 1}).Skipped(3); got != (Stream{Low: 2, High: 2}) {
		t.Errorf("got %v", got)
	}
}
