// Finetune teaches the Keras model of examples/digits to read dark ink on light paper, which it has never seen, and
// saves the result as a SavedModel.
//
//	go run ./examples/finetune examples/digits/model FOLDER
package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
	"github.com/tenon-ml/tenon/tensor"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: finetune MODEL FOLDER")
		os.Exit(2)
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "finetune:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, from, to string, out io.Writer) error {
	model, err := tenon.Load(ctx, from)
	if err != nil {
		return err
	}
	classify, err := model.Signature(ctx, "")
	if err != nil {
		return err
	}
	s := eager.NewScope(ctx)
	adam := optim.NewAdam(s, model.TrainableVariables(), 0.01)
	train := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{adam.Minimize(s, func(s *eager.Scope) *eager.Handle {
			outputs, err := classify.Call(s, map[string]eager.Operand{"image": in[0]})
			if err != nil {
				return eager.Poison(err)
			}
			// The model ends in a softmax, and the logarithms of probabilities serve as logits.
			return nn.CrossEntropy(s, op.Log(s, op.Add(s, outputs["probabilities"], 1e-20)), in[1])
		})}
	})

	random := rand.New(rand.NewPCG(1, 2))
	if err := report(ctx, out, "before", model); err != nil {
		return err
	}
	for range 150 {
		images, labels := pictures(random, 32)
		if _, err := train.Call(s, images, labels); err != nil {
			return err
		}
	}
	if err := report(ctx, out, "after", model); err != nil {
		return err
	}
	return tenon.Save(ctx, to, classify.Endpoint())
}

// report prints how a model does on pictures that it is not trained on.
func report(ctx context.Context, out io.Writer, when string, model *tenon.Model) error {
	images, labels := pictures(rand.New(rand.NewPCG(3, 4)), 200)
	outputs, err := model.Run(ctx, tenon.Tensors{"image": images})
	if err != nil {
		return err
	}
	digits, err := tensor.Data[int64](outputs["digit"])
	if err != nil {
		return err
	}
	right := 0
	for i, digit := range digits {
		if digit == labels[i] {
			right++
		}
	}
	_, err = fmt.Fprintf(out, "%s: right on %d of %d\n", when, right, len(labels))
	return err
}
