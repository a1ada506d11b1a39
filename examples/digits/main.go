// Digits reads a handwritten digit with a TensorFlow model that is embedded in the program.
//
//	go run ./examples/digits [PICTURE.png]
//
// A picture is 8 by 8 pixels, with light ink on black. Without one, the program reads its own sample.
package main

import (
	"context"
	"embed"
	"fmt"
	"image/color"
	"image/png"
	"io"
	"io/fs"
	"os"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/tensor"
)

//go:embed model seven.png
var embedded embed.FS

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "digits:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	model, err := tenon.LoadFS(ctx, embedded, "model")
	if err != nil {
		return err
	}
	image, err := readPicture(args)
	if err != nil {
		return err
	}
	outputs, err := model.Run(ctx, tenon.Tensors{"image": image})
	if err != nil {
		return err
	}
	digits, err := tensor.Data[int64](outputs["digit"])
	if err != nil {
		return err
	}
	probabilities, err := tensor.Data[float32](outputs["probabilities"])
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "This is a %d, with probability %.5f.\n", digits[0], probabilities[digits[0]])
	return err
}

// readPicture returns a batch of one grey picture, with values from 0 to 255.
func readPicture(args []string) (*tensor.Tensor, error) {
	var file fs.File
	var err error
	if len(args) > 0 {
		file, err = os.Open(args[0])
	} else {
		file, err = embedded.Open("seven.png")
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	picture, err := png.Decode(file)
	if err != nil {
		return nil, err
	}
	size := picture.Bounds().Size()
	pixels := make([]float32, 0, size.X*size.Y)
	for y := range size.Y {
		for x := range size.X {
			grey, _, _, _ := color.GrayModel.Convert(picture.At(x, y)).RGBA()
			pixels = append(pixels, float32(grey>>8))
		}
	}
	return tensor.FromSlice(pixels, 1, size.Y, size.X, 1)
}
