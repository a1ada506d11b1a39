// Program only loads and runs a model. Without one it ends at once, which shows how long it takes to start.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/tensor"
)

func main() {
	if len(os.Args) < 2 {
		return
	}
	model, err := tenon.Load(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	pixels := make([]float32, 8*8)
	for row := range 8 {
		pixels[8*row+3], pixels[8*row+4] = 255, 255 // An upright stroke.
	}
	image, err := tensor.FromSlice(pixels, 1, 8, 8, 1)
	if err != nil {
		log.Fatal(err)
	}
	out, err := model.Run(context.Background(), tenon.Tensors{"image": image})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Data[int64](out["digit"]))
}
