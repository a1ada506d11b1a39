package op

import (
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Slice returns a part of x, chosen as between NumPy's square brackets. Each ? stands for the next of the arguments,
// an int or an integer scalar:
//
//	op.Slice(s, x, "0")            // the first row
//	op.Slice(s, x, ":, 1:-1")      // all but the outer columns
//	op.Slice(s, x, "..., ::-1")    // the last axis reversed
//	op.Slice(s, x, ":, None")      // a new axis of size 1
//	op.Slice(s, x, "?:?", i, i+32) // 32 rows from row i
func Slice(s *eager.Scope, x eager.Operand, index string, args ...eager.Operand) *eager.Handle {
	p, err := parseIndex(index, args)
	if err != nil {
		return eager.Poison(status.Annotate(err, "Slice %q", index))
	}
	var bounds [3]*eager.Handle
	dtype := tensor.Int32
	for i, parts := range p.bounds {
		bounds[i], _ = intVector(s, parts)
		if shape := knownShape(bounds[i]); len(shape) == 1 && shape[0] >= 0 && shape[0] != len(parts) {
			return invalidf("Slice %q: each argument must be one integer", index)
		}
		if bounds[i].DType() == tensor.Int64 {
			dtype = tensor.Int64
		}
	}
	return raw.StridedSlice(s, x, Cast(s, bounds[0], dtype), Cast(s, bounds[1], dtype), Cast(s, bounds[2], dtype),
		raw.WithBeginMask(p.open[0]), raw.WithEndMask(p.open[1]),
		raw.WithEllipsisMask(p.ellipses), raw.WithNewAxisMask(p.added), raw.WithShrinkAxisMask(p.picked))
}

// parsedIndex is an index in the terms of StridedSlice, whose masks have a bit for each item.
type parsedIndex struct {
	bounds                  [3][]eager.Operand // The starts, the stops and the steps.
	open                    [3]int             // Which of those are left out.
	ellipses, added, picked int
}

func parseIndex(index string, args []eager.Operand) (*parsedIndex, error) {
	const mostItems = 31
	if want := strings.Count(index, "?"); want != len(args) {
		return nil, status.Errorf(status.InvalidArgument, "want %d arguments, got %d", want, len(args))
	}
	if strings.Count(index, ",") >= mostItems {
		return nil, status.Errorf(status.InvalidArgument, "want at most %d items", mostItems)
	}
	p := new(parsedIndex)
	for i, item := range strings.Split(index, ",") {
		item = strings.TrimSpace(item)
		bit, bounds, fields := 1<<i, [3]eager.Operand{0, 0, 1}, strings.SplitN(item, ":", 3)
		switch {
		case item == "...":
			p.ellipses, fields = p.ellipses|bit, nil
		case item == "None":
			p.added, fields = p.added|bit, nil
		case len(fields) == 1:
			p.picked |= bit
		}
		for j, field := range fields {
			field = strings.TrimSpace(field)
			switch number, err := strconv.Atoi(field); {
			case err == nil:
				bounds[j] = number
			case field == "?":
				bounds[j], args = args[0], args[1:]
			case field == "" && len(fields) > 1:
				p.open[j] |= bit
			default:
				return nil, status.Errorf(status.InvalidArgument,
					"want an integer, ?, start:stop, start:stop:step, None or ..., got %q", item)
			}
		}
		for j, bound := range bounds {
			p.bounds[j] = append(p.bounds[j], bound)
		}
	}
	return p, nil
}
