package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/tensorio"
)

type runCommand struct {
	callFlags
	out, format string
}

func newRunCommand() *cobra.Command {
	var r runCommand
	cmd := &cobra.Command{
		Use:   "run MODEL",
		Short: "Run a model on inputs from files",
		Long: `Run a model once, and print its outputs as JSON or write them to files.

An input is a NumPy file (.npy, .npz), JSON (.json, .jsonl), a table (.csv, .tsv),
a string on each line (.txt), a picture (.png, .jpg, .gif, .bmp), or a binary
TensorProto (.pb). NAME may be left out if the model has one input, or if the
file names its arrays, keys or columns as the model names its inputs.`,
		Example: `  tenon run examples/digits/model --input examples/digits/seven.png
  tenon run ranker --input query=queries.txt --input items=items.npy --out results
  tenon run churn --signature predict --input customers.csv
  echo '[[1, 2, 3]]' | tenon run mlp --input -
  tenon run frozen.pb --input x=x.npy --fetch logits:0 --out results --format pb`,
		Args:    oneModel,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return r.checkUsage(cmd) },
		RunE:    work(r.run),
	}
	r.register(cmd)
	cmd.Flags().StringVarP(&r.out, "out", "o", "", "write a file for each output into `DIR`, and print nothing")
	cmd.Flags().StringVar(&r.format, "format", "npy", "the `FORMAT` of the files under --out: npy, json or pb")
	complete(cmd, "out", completeFolders)
	complete(cmd, "format", cobra.FixedCompletions(formats(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (r *runCommand) checkUsage(cmd *cobra.Command) error {
	switch {
	case !slices.Contains(formats(), r.format):
		return fmt.Errorf("--format is npy, json or pb, not %q", r.format)
	case r.out == "" && cmd.Flags().Changed("out"):
		return errors.New("--out needs the name of a folder")
	case r.out == "" && cmd.Flags().Changed("format") && r.format != "json":
		return fmt.Errorf("--format %s needs --out DIR", r.format)
	}
	return r.check()
}

func (r *runCommand) run(cmd *cobra.Command, args []string) error {
	c, err := r.prepare(cmd, args[0], nil)
	if err != nil {
		return err
	}
	var names map[string]string
	if r.out != "" {
		if names, err = fileNames(c.signature.Outputs(), r.format); err != nil {
			return err
		}
	}
	results, err := c.signature.Run(cmd.Context(), c.inputs)
	if err != nil {
		return err
	}
	outputs := tensorio.Tensors{}
	for key, t := range results {
		outputs[key] = (*dense.Tensor)(t)
	}
	if r.out == "" {
		return tensorio.WriteJSONObject(cmd.OutOrStdout(), outputs)
	}
	return writeOutputs(cmd.Context(), r.out, r.format, names, outputs)
}
