package parse

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func decodeCompressed(n *ops.Node) ops.Kernel {
	var open func(io.Reader) (io.Reader, error)
	switch kind := n.String("compression_type"); kind {
	case "":
		return ops.Kernel{Shape: ops.SameShape, AnyRank: true, View: true}
	case "ZLIB":
		open = func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }
	case "GZIP":
		open = func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	default:
		n.Invalidf(`compression_type must be "", "ZLIB" or "GZIP", and is %q`, kind)
	}
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, Run: func(c *ops.Call) error {
		out, chunk, total := texts(c.Out[0]), make([]byte, 32<<10), 0
		for i, text := range texts(c.In[0]) {
			if out[i] = ""; text == "" {
				continue
			}
			var content strings.Builder
			r, err := open(strings.NewReader(text))
			for err == nil {
				var size int
				size, err = r.Read(chunk)
				content.Write(chunk[:size])
				total += size
				if err := checkGrowth(c, total+content.Cap()); err != nil {
					return err
				}
			}
			if !errors.Is(err, io.EOF) {
				return status.Errorf(status.DataLoss, "element %d can't be decompressed: %v", i, err)
			}
			out[i] = content.String()
		}
		return nil
	}}
}

// checkGrowth ends a decompression that was cancelled, or that would pass the memory limit when its buffer grows.
func checkGrowth(c *ops.Call, size int) error {
	if err := c.Stopped(); err != nil {
		return err
	}
	return c.Env.Limits.CheckMemory("the decompressed data", size)
}
