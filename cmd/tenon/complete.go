package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-ml/tenon/internal/savedmodel"
)

func complete(cmd *cobra.Command, flag string, f cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, f) // It fails only for a flag that doesn't exist.
}

func completeFolders(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

// addModelFlags adds --signature and --tags, which complete from the model on the command line.
func addModelFlags(cmd *cobra.Command, signature *string, tags *[]string, signatureUsage string) {
	cmd.Flags().StringVarP(signature, "signature", "s", "", signatureUsage)
	cmd.Flags().StringSliceVar(tags, "tags", nil,
		"the `TAGS` of the graph, with commas (default: serve, or the only one)")
	fromModel := func(choices func(*savedmodel.Model) []string) cobra.CompletionFunc {
		return func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				if model, err := readModel(cmd.Context(), args[0], *tags); err == nil {
					return choices(model), cobra.ShellCompDirectiveNoFileComp
				}
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
	}
	complete(cmd, "signature", fromModel(func(model *savedmodel.Model) []string {
		return slices.Sorted(maps.Keys(model.Signatures))
	}))
	complete(cmd, "tags", fromModel(func(model *savedmodel.Model) (sets []string) {
		for _, set := range model.TagSets {
			sets = append(sets, strings.Join(set, ","))
		}
		return sets
	}))
}
