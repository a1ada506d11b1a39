package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/tensorio"
	"github.com/tenon-ml/tenon/status"
)

// callFlags choose a model, a computation in it, and its inputs.
type callFlags struct {
	signature string
	tags      []string
	inputs    []string
	fetches   []string
	allowed   []string
	without   []string
	threads   int
	limits    limitFlag
}

func (f *callFlags) register(cmd *cobra.Command) {
	addModelFlags(cmd, &f.signature, &f.tags, "the `KEY` of the signature (default: serving_default, or the only one)")
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.inputs, "input", "i", nil,
		"an input as `[NAME=]FILE`, where - is standard input (repeatable)")
	flags.StringArrayVar(&f.fetches, "fetch", nil, "a `TENSOR` to compute in place of the outputs (repeatable)")
	flags.StringArrayVar(&f.allowed, "allow-files", nil, "a `DIR` whose files the model may use (repeatable)")
	flags.StringSliceVar(&f.without, "without", nil, "the `NAMES` of optimisations to leave out")
	flags.IntVar(&f.threads, "threads", 0, "use `N` threads (default: the CPUs that the process may use)")
	f.limits.add(flags)
	complete(cmd, "input", cobra.FixedCompletions(tensorio.Extensions(), cobra.ShellCompDirectiveFilterFileExt))
	complete(cmd, "allow-files", completeFolders)
	for _, name := range [...]string{"fetch", "without", "threads", "limit"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
}

func (f *callFlags) check() error {
	if f.threads < 0 {
		return fmt.Errorf("--threads can't be %d", f.threads)
	}
	if slices.Contains(f.fetches, "") {
		return errors.New("--fetch needs the name of a tensor")
	}
	readsStdin := false
	for _, text := range f.inputs {
		switch path := parseInput(text).path; {
		case path == "":
			return fmt.Errorf("--input %q names no file", text)
		case path == standardInput && readsStdin:
			return errors.New("only one --input can be standard input")
		case path == standardInput:
			readsStdin = true
		}
	}
	return nil
}

func (f *callFlags) options(signature string, log *slog.Logger) []tenon.Option {
	options := []tenon.Option{tenon.WithLogger(log), f.limits.option()}
	if signature != "" {
		options = append(options, tenon.WithSignatures(signature))
	}
	if len(f.tags) > 0 {
		options = append(options, tenon.WithTags(f.tags...))
	}
	if f.threads > 0 {
		options = append(options, tenon.WithThreads(f.threads))
	}
	if len(f.allowed) > 0 {
		options = append(options, tenon.WithFileAccess(f.allowed...))
	}
	if len(f.without) > 0 {
		options = append(options, tenon.WithoutOptimizations(f.without...))
	}
	return options
}

// call is a computation that is ready to run.
type call struct {
	signature *tenon.Signature
	inputs    tenon.Tensors
	loading   time.Duration // Not counting the time that the inputs took.
}

// inputSource makes the tensors for some inputs.
type inputSource func(specs []tenon.Spec) (tenon.Tensors, error)

// prepare loads the model and gets its inputs: from madeUp, or if that is nil from the files.
func (f *callFlags) prepare(cmd *cobra.Command, path string, madeUp inputSource) (*call, error) {
	ctx, finish := watchDownloads(cmd.Context(), cmd.ErrOrStderr())
	defer finish()
	files := make([]inputFile, len(f.inputs))
	for i, text := range f.inputs {
		files[i] = parseInput(text)
		if err := files[i].read(ctx, cmd.InOrStdin()); err != nil {
			return nil, err
		}
	}
	key, err := requestedSignature(f.signature, files)
	if err != nil {
		return nil, err
	}
	log, start := newLogger(cmd.ErrOrStderr()), time.Now()
	model, err := tenon.Load(ctx, path, f.options(key, log)...)
	if err != nil {
		return nil, err
	}
	c := new(call)
	var specs []tenon.Spec
	if len(f.fetches) > 0 {
		specs, err = feedable(ctx, model, key, files)
	} else if c.signature, err = model.Signature(ctx, key); err == nil {
		specs = c.signature.Inputs()
	}
	if err != nil {
		return nil, err
	}
	c.loading = time.Since(start)
	if madeUp != nil {
		c.inputs, err = madeUp(specs)
	} else {
		c.inputs, err = decodeInputs(files, specs, log)
	}
	if err == nil && len(f.fetches) > 0 {
		err = c.fetch(ctx, model, specs, f.fetches)
	}
	return c, err
}

// feedable describes what may be fed beside --fetch: the signature's inputs, and any tensor that --input names.
func feedable(ctx context.Context, model *tenon.Model, key string, files []inputFile) ([]tenon.Spec, error) {
	var specs []tenon.Spec
	if signature, err := model.Signature(ctx, key); err == nil {
		specs = signature.Inputs()
	} else if key != "" || slices.ContainsFunc(files, func(file inputFile) bool { return file.name == "" }) {
		return nil, err
	}
	for _, file := range files {
		if file.name == "" || findSpec(specs, file.name) >= 0 {
			continue
		}
		alone, err := model.Subgraph(ctx, []string{file.name}, []string{file.name})
		if err != nil {
			return nil, status.Annotate(err, "--input %s is none of the inputs, %s", file.name, describeSpecs(specs))
		}
		specs = append(specs, alone.Inputs()...)
	}
	return specs, nil
}

// fetch turns c into the computation of some tensors from the inputs that it has.
func (c *call) fetch(ctx context.Context, model *tenon.Model, specs []tenon.Spec, fetches []string) (err error) {
	start, byName := time.Now(), tenon.Tensors{}
	var feeds []string
	for _, spec := range specs {
		if t := c.inputs[spec.Key]; t != nil {
			feeds, byName[spec.Name] = append(feeds, spec.Name), t
		}
	}
	c.inputs = byName
	c.signature, err = model.Subgraph(ctx, feeds, slices.Compact(slices.Sorted(slices.Values(fetches))))
	c.loading += time.Since(start)
	return err
}
