// Fashion trains a convolutional network on Fashion-MNIST, and saves it as a model that TensorFlow loads too.
//
//	go run ./examples/fashion --out fashion-run
//	tensorboard --logdir fashion-run/logs
//
// Ctrl-C saves a checkpoint, and the same command carries on from it. With TF_CONFIG, the processes that it
// lists share each batch.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tenon-ml/tenon/cluster"
	"github.com/tenon-ml/tenon/vfs"
	_ "github.com/tenon-ml/tenon/vfs/gcs"
	_ "github.com/tenon-ml/tenon/vfs/s3"
)

type options struct {
	data, out                 string
	epochs, batch, validation int
	seed                      int64
}

func main() {
	var o options
	flag.StringVar(&o.data, "data", "/usr/share/datasets/fashion-mnist", "the `folder` with the four idx files")
	flag.StringVar(&o.out, "out", "fashion-run", "the `folder` or URL for the checkpoint, the logs and the model")
	flag.IntVar(&o.epochs, "epochs", 10, "passes over the training images")
	flag.IntVar(&o.batch, "batch", 64, "images in a step, on all processes together")
	flag.IntVar(&o.validation, "validation", 5000, "training images to hold back and report on after each epoch")
	flag.Int64Var(&o.seed, "seed", 1, "decides the first weights, the order of the images and the dropout")
	if flag.Parse(); flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "fashion: it takes only flags, and got %q\n", flag.Args())
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C doesn't wait.
	if err := run(ctx, o, os.Stdout); errors.Is(err, context.Canceled) {
		os.Exit(130)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "fashion:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) error {
	began := time.Now()
	known, err := readImages(o.data, "train")
	if err != nil {
		return err
	}
	test, err := readImages(o.data, "t10k")
	if err != nil {
		return err
	}
	if o.epochs < 1 || o.batch < 2 || o.validation < 1 || o.batch > known.len()-o.validation {
		return fmt.Errorf("want an epoch or more, a batch of 2 or more, and some validation images, and the two must fit "+
			"in the %d images; got --epochs %d --batch %d --validation %d", known.len(), o.epochs, o.batch, o.validation)
	}
	group, err := cluster.JoinGroup(ctx, cluster.GroupOptions{})
	if err != nil {
		return err
	}
	defer group.Close() //nolint:errcheck // The work is done.
	if o.batch%group.Size() != 0 {
		return fmt.Errorf("want a batch that %d processes can share equally, got --batch %d", group.Size(), o.batch)
	}
	// A step that was cancelled would leave some variables updated and others not, so ctx is heeded between steps.
	s := group.NewScope(context.WithoutCancel(ctx))
	cut := known.len() - o.validation
	t := newTrainer(s, o, group, known.slice(0, cut), known.slice(cut, known.len()))
	if err := t.train(ctx, s, out); err != nil || !t.leads() {
		return err
	}
	loss, accuracy, err := t.model.evaluate(s, test)
	if err != nil {
		return err
	}
	folder := vfs.Join(o.out, "model")
	if err := t.model.export(s.Context(), folder); err != nil {
		return err
	}
	took := time.Since(began).Round(time.Second)
	fmt.Fprintf(out, "test loss %.4f, test accuracy %.4f, after %v\n", loss, accuracy, took)
	fmt.Fprintln(out, "saved the model in", folder)
	return nil
}
