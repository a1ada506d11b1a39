package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

type inspectCommand struct {
	signature, graph string
	tags             []string
	json, all        bool
}

func newInspectCommand() *cobra.Command {
	var i inspectCommand
	cmd := &cobra.Command{
		Use:   "inspect MODEL",
		Short: "Describe a model, and list the ops that Tenon lacks for it",
		Long: `Describe a model: its tags, signatures and variables, the ops that each signature
runs, and those of them that Tenon lacks. Nothing of the model is run.`,
		Example: `  tenon inspect examples/digits/model
  tenon inspect examples/digits/model --graph digits.svg
  tenon inspect ranker --json | jq .missing_ops`,
		Args: oneModel,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if format := i.graphFormat(); cmd.Flags().Changed("graph") && format != ".svg" && format != ".dot" {
				return fmt.Errorf("--graph writes a .svg or .dot file, not %q", i.graph)
			}
			return nil
		},
		RunE: work(i.run),
	}
	addModelFlags(cmd, &i.signature, &i.tags, "describe or draw only the signature with this `KEY`")
	flags := cmd.Flags()
	flags.BoolVar(&i.json, "json", false, "print one JSON object")
	flags.BoolVar(&i.all, "all", false, "list every variable, however many there are")
	flags.StringVar(&i.graph, "graph", "", "draw a signature into `FILE`, which ends in .svg or .dot")
	complete(cmd, "graph", cobra.FixedCompletions([]string{"svg", "dot"}, cobra.ShellCompDirectiveFilterFileExt))
	return cmd
}

func (i *inspectCommand) graphFormat() string { return strings.ToLower(filepath.Ext(i.graph)) }

func (i *inspectCommand) run(cmd *cobra.Command, args []string) error {
	ctx, finish := watchDownloads(cmd.Context(), cmd.ErrOrStderr())
	s, err := summarise(ctx, args[0], i.tags, i.signature)
	finish()
	if err != nil {
		return err
	}
	if i.graph != "" {
		if err := i.draw(cmd.Context(), s); err != nil {
			return err
		}
	}
	if i.json {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(s)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), printable(s.text(i.all)))
	return err
}

func (i *inspectCommand) draw(ctx context.Context, s *summary) error {
	signature, err := s.defaultSignature()
	if err != nil {
		return err
	}
	picture, err := signature.diagram(s.Path)
	if err != nil {
		return err
	}
	if i.graphFormat() == ".dot" {
		return writeFile(ctx, i.graph, picture.WriteDOT)
	}
	return writeFile(ctx, i.graph, picture.WriteSVG)
}
