package signal

import (
	"encoding/binary"
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// wavFormat is the content of a WAV file's format chunk.
type wavFormat struct {
	Encoding, Channels   uint16
	Rate, BytesPerSecond uint32
	BytesPerFrame, Bits  uint16
}

const (
	encodingPCM        = 1
	encodingExtensible = 0xfffe // The real encoding follows in the chunk.
	fullScale          = 1 << 15
)

func little16(s string) uint16 { return uint16(s[0]) | uint16(s[1])<<8 }

func little32(s string) uint32 { return uint32(little16(s)) | uint32(little16(s[2:]))<<16 }

// parseWav returns the format and the samples of a 16-bit PCM file.
func parseWav(file string) (format wavFormat, samples string, err error) {
	if len(file) < 12 || file[:4] != "RIFF" || file[8:12] != "WAVE" {
		return format, "", ops.Invalidf("a WAV file must begin with RIFF and WAVE, and this begins %q",
			file[:min(len(file), 12)])
	}
	found := false
	for rest := file[12:]; len(rest) >= 8; {
		name, size := rest[:4], little32(rest[4:])
		if rest = rest[8:]; name == "data" {
			switch {
			case found:
				return format, "", ops.Invalidf("the WAV file has more than one data chunk")
			case format.Channels == 0:
				return format, "", ops.Invalidf("the WAV file has no format chunk before its data")
			case uint64(size) > uint64(len(rest)): // Only whole frames are read, so only they must be there.
				size -= size % uint32(format.BytesPerFrame)
			}
		}
		if uint64(size) > uint64(len(rest)) {
			if found {
				break
			}
			return format, "", ops.Invalidf("the WAV chunk %q claims %d bytes, and only %d follow",
				name, size, len(rest))
		}
		switch chunk := rest[:size]; {
		case name == "fmt " && format.Channels == 0:
			if format, err = parseFormat(chunk); err != nil {
				return format, "", err
			}
		case name == "data":
			samples, found = chunk, true
		}
		// Chunks are padded to an even length, though not by every writer.
		if rest = rest[size:]; size%2 == 1 && rest != "" && rest[0] == 0 {
			rest = rest[1:]
		}
	}
	if !found {
		return format, "", ops.Invalidf("the WAV file has no data chunk")
	}
	return format, samples, nil
}

func parseFormat(chunk string) (f wavFormat, err error) {
	if _, err := binary.Decode([]byte(chunk[:min(len(chunk), 16)]), binary.LittleEndian, &f); err != nil {
		return f, ops.Invalidf("the WAV format chunk must have 16 bytes or more, and has %d", len(chunk))
	}
	if f.Encoding == encodingExtensible && len(chunk) >= 26 {
		f.Encoding = little16(chunk[24:])
	}
	switch {
	case f.Encoding != encodingPCM || f.Bits != 16:
		return f, ops.Invalidf("the WAV file must hold 16-bit PCM (encoding 1), and has %d bits in encoding %d",
			f.Bits, f.Encoding)
	case f.Channels == 0 || int(f.BytesPerFrame) != 2*int(f.Channels) ||
		uint64(f.BytesPerSecond) != uint64(f.BytesPerFrame)*uint64(f.Rate):
		return f, ops.Invalidf("the WAV header's sizes disagree: %+v", f)
	}
	return f, nil
}

func decodeWav(n *ops.Node) ops.Kernel {
	// Both attributes use -1, which is also dense.Unknown, for as many as the file has.
	wanted := dense.Shape{n.Int("desired_samples"), n.Int("desired_channels")}
	if min(wanted[0], wanted[1]) < -1 {
		n.Invalidf("desired_samples and desired_channels must be -1 or more, and are %d and %d", wanted[0], wanted[1])
	}
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			s.Set(0, wanted)
			s.SetDims(1)
			return s.Ranks(0)
		},
		Run: func(c *ops.Call) error {
			format, samples, err := parseWav(dense.Data[string](c.In[0])[0])
			if err != nil {
				return err
			}
			held := dense.Shape{len(samples) / int(format.BytesPerFrame), int(format.Channels)}
			shape := held.Clone()
			for axis, size := range wanted {
				if size >= 0 {
					shape[axis] = size
				}
			}
			out, err := c.Alloc(0, shape...)
			if err != nil {
				return err
			}
			// Missing frames are silent, and missing channels repeat the last.
			out.Zero()
			audio := dense.Data[float32](out)
			for frame := range min(shape[0], held[0]) {
				for channel := range shape[1] {
					sample := little16(samples[2*(frame*held[1]+min(channel, held[1]-1)):])
					audio[frame*shape[1]+channel] = float32(int16(sample)) / fullScale
				}
			}
			c.Out[1].SetInt(0, int(format.Rate))
			return nil
		},
	}
}

func encodeWav(*ops.Node) ops.Kernel {
	const headerSize = 44
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			s.SetDims(0)
			return s.Ranks(2, 0)
		},
		Run: func(c *ops.Call) error {
			audio, channels, rate := dense.Data[float32](c.In[0]), c.In[0].Shape()[1], c.In[1].Int(0)
			tooLong := int64(len(audio)) > (math.MaxUint32-headerSize)/2
			if rate < 1 || channels < 1 || channels > math.MaxUint16 || tooLong {
				return ops.Invalidf("a WAV file can't hold audio of the shape %v at the rate %d", c.In[0].Shape(), rate)
			}
			order, size := binary.LittleEndian, uint32(2*len(audio))
			file := append(make([]byte, 0, headerSize+size), "RIFF"...)
			file = order.AppendUint32(append(order.AppendUint32(file, headerSize-8+size), "WAVEfmt "...), 16)
			file, err := binary.Append(file, order, wavFormat{
				encodingPCM, uint16(channels), uint32(rate), uint32(2 * channels * rate), uint16(2 * channels), 16,
			})
			file = order.AppendUint32(append(file, "data"...), size)
			for _, x := range audio {
				level := min(max(math.Round(float64(x)*fullScale), -fullScale), fullScale-1)
				file = order.AppendUint16(file, uint16(int16(level)))
			}
			dense.Data[string](c.Out[0])[0] = string(file)
			return err
		},
	}
}
