package main

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/status"
)

// limitFlag is the value of --limit.
type limitFlag tenon.Limits

func (l *limitFlag) add(flags *pflag.FlagSet) {
	flags.Var(l, "limit", "a graph's limit as `NAME=VALUE`: memory=8GiB, nodes=N or depth=N (repeatable)")
}

func (l *limitFlag) option() tenon.Option { return tenon.WithLimits(tenon.Limits(*l)) }

func (*limitFlag) String() string { return "" }

func (*limitFlag) Type() string { return "limit" }

func (l *limitFlag) Set(text string) error {
	if err := (*limits.Limits)(l).Set(text); err != nil {
		return errors.New(status.Message(err)) // An error of usage has no code.
	}
	return nil
}
