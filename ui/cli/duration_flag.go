package cli

import (
	"time"

	"github.com/spf13/pflag"

	"yarndeck/backend/api"
)

// durationVar declares a flag that takes a length of time as every other part of yarndeck does.
func durationVar(flags *pflag.FlagSet, into *time.Duration, name string, byDefault time.Duration, usage string) {
	*into = byDefault
	flags.Var((*durationFlag)(into), name, usage)
}

type durationFlag time.Duration

func (*durationFlag) Type() string { return "duration" }

func (d *durationFlag) String() string { return api.FormatDuration(time.Duration(*d).Milliseconds()) }

func (d *durationFlag) Set(typed string) error {
	length, err := api.ParseDuration(typed)
	*d = durationFlag(length)
	return err
}
