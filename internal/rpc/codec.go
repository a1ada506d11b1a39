package rpc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tenon-ml/tenon/internal/dense"
)

const (
	// large is the size from which a field is worth handling apart from its message.
	large = 32 << 10
	// huge is the size from which faulting in small pages is a large part of the cost of receiving a field.
	huge = 4 << 20
	// deepest is how far into a message large fields are looked for. Those in calls and responses are within it.
	deepest = 5
)

// codec is the protobuf codec, but it sends large byte fields from where they are, and gathers received ones
// straight into memory that a tensor can adopt. The standard one copies them once more to send, and twice to receive.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	if b, ok := v.(*Buffer); ok {
		return b.encoded, nil
	}
	m, ok := v.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is not a message", v)
	}
	var s scatter
	err := s.message(m, 0)
	return append(s.parts, mem.SliceBuffer(s.tail)), err
}

// scatter is an encoded message in parts.
type scatter struct {
	parts mem.BufferSlice
	tail  []byte
}

func (s *scatter) message(m proto.Message, depth int) (err error) {
	if depth == deepest || proto.Size(m) < large {
		s.tail, err = proto.MarshalOptions{UseCachedSize: depth < deepest}.MarshalAppend(s.tail, m)
		return err
	}
	whole := m.ProtoReflect()
	// Fields go in the order of their numbers, since TensorFlow's fast reader of tensors needs the content last.
	for _, field := range setFields(whole) {
		switch value := whole.Get(field); {
		case !separable(field):
			alone := whole.New()
			alone.Set(field, value)
			s.tail, err = proto.MarshalOptions{}.MarshalAppend(s.tail, alone.Interface())
		case field.IsList():
			for i := 0; i < value.List().Len() && err == nil; i++ {
				err = s.delimited(field, value.List().Get(i), depth)
			}
		default:
			err = s.delimited(field, value, depth)
		}
		if err != nil {
			return err
		}
	}
	s.tail = append(s.tail, whole.GetUnknown()...)
	return nil
}

func (s *scatter) delimited(field protoreflect.FieldDescriptor, value protoreflect.Value, depth int) error {
	s.tail = protowire.AppendTag(s.tail, field.Number(), protowire.BytesType)
	if field.Kind() == protoreflect.MessageKind {
		inner := value.Message().Interface()
		s.tail = protowire.AppendVarint(s.tail, uint64(proto.Size(inner)))
		return s.message(inner, depth+1)
	}
	content := value.Bytes()
	if s.tail = protowire.AppendVarint(s.tail, uint64(len(content))); len(content) < large {
		s.tail = append(s.tail, content...)
	} else {
		s.parts, s.tail = append(s.parts, mem.SliceBuffer(s.tail), mem.SliceBuffer(content)), nil
	}
	return nil
}

func setFields(m protoreflect.Message) (fields []protoreflect.FieldDescriptor) {
	for field := range m.Range {
		fields = append(fields, field)
	}
	slices.SortFunc(fields, func(a, b protoreflect.FieldDescriptor) int { return int(a.Number() - b.Number()) })
	return fields
}

func separable(field protoreflect.FieldDescriptor) bool {
	return field != nil && !field.IsMap() &&
		(field.Kind() == protoreflect.BytesKind || field.Kind() == protoreflect.MessageKind)
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	if b, ok := v.(*Buffer); ok {
		data.Ref()
		b.encoded = data
		return nil
	}
	m, ok := v.(proto.Message)
	switch {
	case !ok:
		return fmt.Errorf("%T is not a message", v)
	case len(data) == 1:
		return proto.Unmarshal(data[0].ReadOnlyData(), m)
	case data.Len() < large:
		return proto.Unmarshal(data.Materialize(), m)
	}
	reader := data.Reader()
	return errors.Join(gather(reader, m.ProtoReflect(), 0, 0), reader.Close())
}

var errMalformed = errors.New("a message is malformed")

// gather reads fields into m until the reader has only end bytes left. Runs of small fields go to package proto.
func gather(r *mem.Reader, m protoreflect.Message, end, depth int) error {
	var small []byte
	flush := func() error {
		err := proto.UnmarshalOptions{Merge: true}.Unmarshal(small, m.Interface())
		small = small[:0]
		return err
	}
	for r.Remaining() > end {
		start := len(small)
		number, size, err := readHeader(r, &small)
		if err != nil || r.Remaining() < end || size > uint64(r.Remaining()-end) {
			return errMalformed
		}
		if field := m.Descriptor().Fields().ByNumber(number); size >= large && depth < deepest && separable(field) {
			small = small[:start]
			if err = flush(); err == nil {
				err = gatherField(r, m, field, int(size), depth)
			}
		} else {
			small = slices.Grow(small, int(size))[:len(small)+int(size)]
			_, err = io.ReadFull(r, small[len(small)-int(size):])
		}
		if err != nil {
			return err
		}
	}
	return flush()
}

// readHeader copies a field's tag and any varint after it, and returns how many bytes of the field are left.
func readHeader(r *mem.Reader, copied *[]byte) (number protowire.Number, size uint64, err error) {
	varint := func() (value uint64) {
		if err == nil {
			value, err = binary.ReadUvarint(r)
			*copied = protowire.AppendVarint(*copied, value)
		}
		return value
	}
	number, kind := protowire.DecodeTag(varint())
	switch kind {
	case protowire.VarintType:
		varint()
	case protowire.Fixed32Type:
		size = 4
	case protowire.Fixed64Type:
		size = 8
	case protowire.BytesType:
		size = varint()
	default:
		err = errMalformed
	}
	return number, size, err
}

func gatherField(r *mem.Reader, m protoreflect.Message, field protoreflect.FieldDescriptor, size, depth int) error {
	if field.Kind() == protoreflect.MessageKind {
		inner := m.Mutable(field)
		if field.IsList() {
			inner = inner.List().AppendMutable()
		}
		return gather(r, inner.Message(), r.Remaining()-size, depth+1)
	}
	content := dense.AlignedBytes(size)
	if field.IsList() {
		m.Mutable(field).List().Append(protoreflect.ValueOfBytes(content))
	} else {
		m.Set(field, protoreflect.ValueOfBytes(content))
	}
	if size >= huge {
		dense.PreferHugePages(content)
		return readOnSeveralCores(r, content)
	}
	_, err := io.ReadFull(r, content)
	return err
}

// readOnSeveralCores is io.ReadFull for a message that has arrived whole, so that its call waits only for this copy.
func readOnSeveralCores(r *mem.Reader, dst []byte) error {
	const mostCores = 4 // More would only share the memory's bandwidth.
	frames, err := r.Peek(len(dst), nil)
	if err != nil {
		return err
	}
	var copies sync.WaitGroup
	at := 0
	for share := range slices.Chunk(frames, len(frames)/min(runtime.GOMAXPROCS(0), mostCores)+1) {
		to := dst[at:]
		for _, frame := range share {
			at += len(frame)
		}
		copies.Go(func() {
			for _, frame := range share {
				to = to[copy(to, frame):]
			}
		})
	}
	copies.Wait()
	_, err = r.Discard(len(dst))
	return err
}
