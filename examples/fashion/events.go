package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tenon-ml/tenon/vfs"
)

// The numbers of the fields of TensorFlow's Event, Summary, Summary.Value and SessionLog messages.
const (
	eventTime, eventStep, eventVersion, eventSummary, eventSession = 1, 2, 3, 5, 7
	summaryValue                                                   = 1
	valueTag, valueNumber                                          = 1, 2
	sessionStatus, sessionStart                                    = 1, 1
)

// eventLog writes a file that TensorBoard reads. An object store can't append, so each flush writes all of it.
type eventLog struct {
	name    string
	records []byte
}

// newEventLog adds a file to a folder. TensorBoard drops what earlier files say from the first step on, which a run
// that was killed after its last checkpoint leaves behind.
func newEventLog(ctx context.Context, folder string, first int) (*eventLog, error) {
	if err := vfs.MakeFolders(ctx, folder); err != nil {
		return nil, err
	}
	now := time.Now() // Files are read in the order of their names.
	name := fmt.Sprintf("events.out.tfevents.%d.%09d", now.Unix(), now.Nanosecond())
	l := &eventLog{name: vfs.Join(folder, name)}
	l.write(first, eventVersion, []byte("brain.Event:2"))
	l.write(first, eventSession, protowire.AppendVarint(tag(nil, sessionStatus, protowire.VarintType), sessionStart))
	return l, l.flush(ctx)
}

// scalar does nothing on a nil log.
func (l *eventLog) scalar(step int, name string, x float32) {
	if l != nil {
		l.write(step, eventSummary, scalarSummary(name, x))
	}
}

func (l *eventLog) write(step int, field protowire.Number, content []byte) {
	l.records = append(l.records, record(time.Now(), step, field, content)...)
}

func (l *eventLog) flush(ctx context.Context) error { return vfs.WriteFile(ctx, l.name, l.records) }

func scalarSummary(name string, x float32) []byte {
	value := protowire.AppendString(tag(nil, valueTag, protowire.BytesType), name)
	value = protowire.AppendFixed32(tag(value, valueNumber, protowire.Fixed32Type), math.Float32bits(x))
	return protowire.AppendBytes(tag(nil, summaryValue, protowire.BytesType), value)
}

// record returns an event as a TFRecord: its length and then its bytes, each followed by a checksum.
func record(at time.Time, step int, field protowire.Number, content []byte) []byte {
	seconds := float64(at.UnixNano()) / 1e9
	event := protowire.AppendFixed64(tag(nil, eventTime, protowire.Fixed64Type), math.Float64bits(seconds))
	event = protowire.AppendVarint(tag(event, eventStep, protowire.VarintType), uint64(step))
	event = protowire.AppendBytes(tag(event, field, protowire.BytesType), content)
	return append(withChecksum(binary.LittleEndian.AppendUint64(nil, uint64(len(event)))), withChecksum(event)...)
}

var tag = protowire.AppendTag

func withChecksum(data []byte) []byte {
	sum := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return binary.LittleEndian.AppendUint32(data, bits.RotateLeft32(sum, -15)+0xa282ead8)
}
