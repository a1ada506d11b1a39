package main

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tenon-ml/tenon"
)

// limitFlag is the value of --limit.
type limitFlag tenon.Limits

func (l *limitFlag) add(flags *pflag.FlagSet) {
	flags.Var(l, "limit", "a model's limit as `NAME=VALUE`: memory=8GiB, nodes=N or depth=N (repeatable)")
}

func (l *limitFlag) option() tenon.Option { return tenon.WithLimits(tenon.Limits(*l)) }

func (*limitFlag) String() string { return "" }

func (*limitFlag) Type() string { return "limit" }

func (l *limitFlag) Set(text string) (err error) {
	switch name, value, _ := strings.Cut(text, "="); name {
	case "memory":
		l.Memory, err = parseSize(value)
	case "nodes":
		l.Nodes, err = parseCount(value)
	case "depth":
		l.Depth, err = parseCount(value)
	default:
		err = errors.New("want memory=SIZE, nodes=N or depth=N")
	}
	return err
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("want a whole number above 0")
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
		return 0, errors.New("want a size above 0, such as 512MiB or 8GiB")
	}
	return int64(value), nil
}
