// Tenon runs, times and describes TensorFlow models. See docs/command.md, or run "tenon help".
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tenon-ml/tenon/status"
	_ "github.com/tenon-ml/tenon/vfs/gcs"
	_ "github.com/tenon-ml/tenon/vfs/s3"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// execute runs a command line, and returns its exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // For nil, cobra would take the process's arguments.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if failed, ok := errors.AsType[failure](err); ok {
		fmt.Fprintf(stderr, "tenon: %v: %s\n", status.CodeOf(failed.error), printable(status.Message(failed.error)))
		return exitFailure
	}
	fmt.Fprintf(stderr, "tenon: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
	return exitUsage
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tenon",
		Short: "Run TensorFlow models without TensorFlow",
		Long: `Tenon runs TensorFlow models without TensorFlow.

MODEL is a SavedModel's folder, the saved_model.pb in it, the parent of version
folders, or a frozen GraphDef, binary or text.`,
		Example: `  tenon inspect examples/digits/model
  tenon run examples/digits/model --input examples/digits/seven.png
  tenon bench examples/digits/model`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.AddCommand(newRunCommand(), newBenchCommand(), newInspectCommand(), newServeCommand(), newWorkerCommand(),
		newVersionCommand())
	return root
}

// failure marks an error of a command's work. Any other error is one of usage.
type failure struct{ error }

// work adapts the body of a command, which runs once its usage has been checked.
func work(body func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := body(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

func oneModel(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return errors.New("the MODEL is missing")
	case len(args) > 1 && cmd.Flags().Lookup("input") != nil:
		return fmt.Errorf("want one MODEL, got %q too; a file of inputs goes after --input", args[1])
	case len(args) > 1:
		return fmt.Errorf("want one MODEL, got %q too", args[1])
	}
	return nil
}
