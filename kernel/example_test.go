package kernel_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/kernel"
	"github.com/tenon-ml/tenon/tensor"
)

func echo(n *kernel.Node) (kernel.Func, error) {
	times := n.Attr("times").(int)
	return func(_ context.Context, in []*tensor.Tensor) ([]*tensor.Tensor, error) {
		texts, err := tensor.Data[string](in[0])
		if err != nil {
			return nil, err
		}
		echoes := make([]string, len(texts))
		for i, text := range texts {
			echoes[i] = strings.Repeat(text, times)
		}
		out, err := tensor.FromSlice(echoes, in[0].Shape()...)
		return []*tensor.Tensor{out}, err
	}, nil
}

func Example() {
	err := kernel.Define(kernel.Op{
		Name: "Echo", Inputs: []string{"text: string"}, Outputs: []string{"echoed: string"},
		Attrs: []string{"times: int >= 0 = 2"}, Shape: kernel.SameShape,
	})
	if err == nil {
		err = kernel.Register("Echo", nil, echo)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Graphs and loaded models can now use it too.
	out := eager.NewScope(context.Background()).Execute(nil, "Echo", []eager.Operand{[]string{"ho", "la"}})
	fmt.Println(eager.Data[string](out[0]))
	// Output: [hoho lala] <nil>
}
