package tensorio

import (
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

func readProto(data []byte, _ Input) (*dense.Tensor, error) {
	var message pb.TensorProto
	if err := proto.Unmarshal(data, &message); err != nil {
		return nil, invalid("this is not a binary TensorProto, or it is cut short")
	}
	t, err := wire.DecodeTensor(&message)
	if err != nil {
		return nil, err
	}
	// Decoding pads a short list of values, as the format says. A long one, or one in the wrong field, would be lost.
	counts := listLengths(&message)
	for field, count := range counts {
		switch own := listOf(t.DType()); {
		case count > 0 && field != own && counts[own] == 0 && len(message.GetTensorContent()) == 0:
			return nil, invalid("a TensorProto of %v has its values in %s, and not in %s", t, field, own)
		case field == own && count > t.Len():
			return nil, invalid("a TensorProto of %v has %d values", t, count)
		}
	}
	return t, nil
}

func listLengths(p *pb.TensorProto) map[string]int {
	return map[string]int{
		"float_val": len(p.GetFloatVal()), "double_val": len(p.GetDoubleVal()), "half_val": len(p.GetHalfVal()),
		"int_val": len(p.GetIntVal()), "int64_val": len(p.GetInt64Val()), "bool_val": len(p.GetBoolVal()),
		"uint32_val": len(p.GetUint32Val()), "uint64_val": len(p.GetUint64Val()), "string_val": len(p.GetStringVal()),
		"scomplex_val": len(p.GetScomplexVal()) / 2, "dcomplex_val": len(p.GetDcomplexVal()) / 2,
	}
}

func listOf(dtype dense.DType) string {
	switch dtype {
	case dense.Float32:
		return "float_val"
	case dense.Float64:
		return "double_val"
	case dense.Float16, dense.Bfloat16:
		return "half_val"
	case dense.Complex64:
		return "scomplex_val"
	case dense.Complex128:
		return "dcomplex_val"
	case dense.Int64, dense.Uint32, dense.Uint64, dense.Bool, dense.String:
		return dtype.String() + "_val"
	default:
		return "int_val"
	}
}

// WriteProto writes t as a binary TensorProto.
func WriteProto(w io.Writer, t *dense.Tensor) error {
	message, err := wire.EncodeTensor(t)
	if err != nil {
		return err
	}
	data, err := proto.Marshal(message)
	if err != nil {
		return status.Errorf(status.Internal, "encoding a tensor of %v: %w", t, err)
	}
	_, err = w.Write(data)
	return err
}
