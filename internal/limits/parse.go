package limits

import (
	"math"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/status"
)

// Set changes the limits that a text such as "memory=8GiB,nodes=50000" names. If it fails, it changes none.
func (l *Limits) Set(text string) (err error) {
	next := *l
	for setting := range strings.SplitSeq(text, ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(setting), "="); name {
		case "memory":
			next.Memory, err = parseSize(value)
		case "nodes":
			next.Nodes, err = parseCount(value)
		case "depth":
			next.Depth, err = parseCount(value)
		default:
			err = status.Errorf(status.InvalidArgument, "want memory=SIZE, nodes=N or depth=N")
		}
		if err != nil {
			return err
		}
	}
	*l = next
	return nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, status.Errorf(status.InvalidArgument, "want a whole number above 0")
	}
	return n, nil
}

// parseSize reads such as 512MiB, 1.5G or 4096. A unit is a power of 1024 however it is spelt.
func parseSize(text string) (int64, error) {
	text = strings.ToUpper(text)
	number := strings.TrimRight(text, "KMGTIB ")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(text[len(number):]), "B"), "I")
	value, err := strconv.ParseFloat(number, 64)
	value *= map[string]float64{"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}[unit]
	if err != nil || !(value >= 1 && value < math.MaxInt64) {
		return 0, status.Errorf(status.InvalidArgument, "want a size above 0, such as 512MiB or 8GiB")
	}
	return int64(value), nil
}
