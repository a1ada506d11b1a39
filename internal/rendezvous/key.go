package rendezvous

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/ops"
)

// Key names one transfer of a tensor.
type Key struct {
	Sender      string // A whole device name.
	Incarnation uint64 // The sender's.
	Receiver    string
	Name        string
	Frame       Frame
}

// KeyOf returns the key that a _Send or a _Recv node has outside loops.
func KeyOf(n *ops.Node) Key {
	return Key{
		Sender: n.String("send_device"), Incarnation: uint64(n.Attr("send_device_incarnation").GetI()),
		Receiver: n.String("recv_device"), Name: n.String("tensor_name"),
	}
}

// String spells the key as TensorFlow does.
func (k Key) String() string {
	return fmt.Sprintf("%s;%016x;%s;%s;%v", k.Sender, k.Incarnation, k.Receiver, k.Name, k.Frame)
}

// ParseKey undoes [Key.String].
func ParseKey(text string) (Key, error) {
	if parts := strings.Split(text, ";"); len(parts) == 5 && parts[0] != "" && parts[2] != "" && parts[3] != "" {
		id, pass, _ := strings.Cut(parts[4], ":")
		incarnation, badIncarnation := strconv.ParseUint(parts[1], 16, 64)
		frame, badFrame := strconv.ParseUint(id, 10, 64)
		iteration, badIteration := strconv.ParseInt(pass, 10, 64)
		if badIncarnation == nil && badFrame == nil && badIteration == nil {
			return Key{parts[0], incarnation, parts[2], parts[3], Frame{frame, iteration}}, nil
		}
	}
	return Key{}, ops.Invalidf("want a rendezvous key SENDER;INCARNATION;RECEIVER;NAME;FRAME:ITERATION, got %q", text)
}

// Frame is one pass of one run of a loop. The zero value is outside all loops.
type Frame struct {
	ID        uint64
	Iteration int64
}

// String gives "ID:ITERATION", as keys hold it.
func (f Frame) String() string { return fmt.Sprintf("%d:%d", f.ID, f.Iteration) }

// Enter returns the first pass of the named loop inside f. Every task arrives at the same ID.
func (f Frame) Enter(loop string) Frame {
	return Frame{ID: mix(f.ID, mix(uint64(f.Iteration), murmur([]byte(loop))))}
}

func mix(a, b uint64) uint64 { return a ^ (b + 0x9e3779b97f4a7800 + a<<10 + a>>4) }

// murmur is MurmurHash64A with TensorFlow's seed.
func murmur(data []byte) uint64 {
	const seed, factor, shift = 0xDECAFCAFFE, 0xc6a4a7935bd1e995, 47
	h := seed ^ uint64(len(data))*factor
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data) * factor
		h = (h ^ (word^word>>shift)*factor) * factor
	}
	if len(data) > 0 {
		var tail [8]byte
		copy(tail[:], data)
		h = (h ^ binary.LittleEndian.Uint64(tail[:])) * factor
	}
	h = (h ^ h>>shift) * factor
	return h ^ h>>shift
}

type frameKey struct{}

// WithFrame returns the context of a blocking op that runs in f.
func WithFrame(ctx context.Context, f Frame) context.Context {
	return context.WithValue(ctx, frameKey{}, f)
}

// FrameOf returns the frame that a blocking op runs in, given its context.
func FrameOf(ctx context.Context) Frame {
	f, _ := ctx.Value(frameKey{}).(Frame)
	return f
}
