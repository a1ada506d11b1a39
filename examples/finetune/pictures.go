package main

import (
	"math/rand/v2"

	"github.com/tenon-ml/tenon/tensor"
)

// font has the digits from 0 to 9, each 4 pixels wide and followed by a space.
var font = []string{
	".##. ..#. .##. ###. #..# #### .##. #### .##. .##.",
	"#..# .##. #..# ...# #..# #... #... ...# #..# #..#",
	"#..# ..#. ...# ...# #..# ###. #... ...# #..# #..#",
	"#..# ..#. ..#. .##. #### ...# ###. ..#. .##. .###",
	"#..# ..#. .#.. ...# ...# ...# #..# .#.. #..# ...#",
	"#..# ..#. #... ...# ...# #..# #..# .#.. #..# ...#",
	".##. .### #### ###. ...# .##. .##. .#.. .##. .##.",
}

// pictures draws noisy digits in dark ink on light paper, each somewhere in 8 by 8 pixels.
func pictures(random *rand.Rand, count int) (images *tensor.Tensor, labels []int64) {
	pixels := make([]float32, count*64)
	for i := range pixels {
		pixels[i] = 255 - 60*random.Float32()
	}
	for i := range count {
		digit, left, top := random.IntN(10), 1+random.IntN(3), random.IntN(2)
		labels = append(labels, int64(digit))
		for y, row := range font {
			for x, mark := range row[5*digit:][:4] {
				if mark == '#' {
					pixels[i*64+(top+y)*8+left+x] = 60 * random.Float32()
				}
			}
		}
	}
	images, _ = tensor.FromSlice(pixels, count, 8, 8, 1) // The sizes fit.
	return images, labels
}
