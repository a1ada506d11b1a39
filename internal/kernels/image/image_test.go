package image

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func noise(shape ...int) *dense.Tensor {
	random, values := rand.New(rand.NewPCG(3, 4)), make([]float32, dense.Shape(shape).Len())
	for i := range values {
		values[i] = random.Float32()
	}
	return dense.Of(values, shape...)
}

func size(rows, cols int32) *dense.Tensor { return dense.Vector(rows, cols) }

var halfPixel = ops.Attrs{"half_pixel_centers": true}

func TestLargeResizesMatchTheirDefinitions(t *testing.T) {
	h := opstest.New(t, Register)
	for _, channels := range []int{1, 3, 5, 19} {
		for _, to := range [][2]int{{131, 90}, {17, 29}, {50, 61}} {
			x, target := noise(2, 50, 61, channels), size(int32(to[0]), int32(to[1]))
			smooth := h.Run("ResizeBilinear", halfPixel, x, target)[0]
			blocky := h.Run("ResizeNearestNeighbor", nil, x, target)[0]
			for i := range smooth.Len() {
				k, col, row, b := i%channels, i/channels%to[1], i/channels/to[1]%to[0], i/channels/to[1]/to[0]
				at := func(y, x0 float64) float64 {
					return x.Float(((b*50+min(max(int(y), 0), 49))*61+min(max(int(x0), 0), 60))*channels + k)
				}
				v, down := math.Modf((float64(row)+0.5)*50/float64(to[0]) + 0.5)
				u, across := math.Modf((float64(col)+0.5)*61/float64(to[1]) + 0.5)
				along := func(y float64) float64 { return (1-across)*at(y, u-1) + across*at(y, u) }
				want := (1-down)*along(v-1) + down*along(v)
				if math.Abs(smooth.Float(i)-want) > 2e-5 {
					t.Fatalf("bilinear to %v, element %d: got %v, want %v", smooth, i, smooth.Float(i), want)
				}
				if want := at(float64(row*50/to[0]), float64(col*61/to[1])); blocky.Float(i) != want {
					t.Fatalf("nearest to %v, element %d: got %v, want %v", blocky, i, blocky.Float(i), want)
				}
			}
			triangle := ops.Attrs{"kernel_type": "triangle", "antialias": false}
			scale, still := dense.Vector(float32(to[0])/50, float32(to[1])/61), dense.Vector[float32](0, 0)
			opstest.Close(t, h.Run("ScaleAndTranslate", triangle, x, target, scale, still)[0], smooth, 2e-5)
		}
	}
}

// A resize is linear, so resize(x)·g must equal x·gradient(g).
func TestGradientsAreTransposes(t *testing.T) {
	dot := func(a, b *dense.Tensor) (sum float64) {
		for i := range a.Len() {
			sum += a.Float(i) * b.Float(i)
		}
		return sum
	}
	h, x, g := opstest.New(t, Register), noise(2, 40, 13, 3), noise(2, 23, 31, 3)
	check := func(op string, result, gradient []*dense.Tensor) {
		if got, want := dot(x, gradient[0]), dot(result[0], g); math.Abs(got-want) > 1e-5*want {
			t.Errorf("%s: got %v, want %v", op, got, want)
		}
	}
	for op, original := range map[string]*dense.Tensor{
		"ResizeBilinear": x, "ResizeBicubic": x, "ResizeNearestNeighbor": size(40, 13),
	} {
		check(op, h.Run(op, halfPixel, x, size(23, 31)), h.Run(op+"Grad", halfPixel, g, original))
	}
	boxes, owners := dense.Of([]float32{-0.1, 0.2, 0.8, 1.1, 0.9, 0.7, 0.1, 0}, 2, 4), dense.Vector[int32](1, 1)
	shape := dense.Vector[int32](2, 40, 13, 3)
	check("CropAndResize", h.Run("CropAndResize", nil, x, boxes, owners, size(23, 31)),
		h.Run("CropAndResizeGradImage", ops.Attrs{"T": dense.Float32}, g, boxes, owners, shape))
}

func TestGlimpseNoiseStaysInThePicturesRange(t *testing.T) {
	h, x := opstest.New(t, Register), dense.Of([]float32{5, 6, 7, 8}, 1, 2, 2, 1)
	for _, kind := range []string{"uniform", "gaussian"} {
		attrs := ops.Attrs{"noise": kind, "uniform_noise": false, "centered": false, "normalized": false}
		got := floats(h.Run("ExtractGlimpseV2", attrs, x, size(9, 9), dense.Of([]float32{0, 0}, 1, 2))[0])
		if low, high := slices.Min(got[18:]), slices.Max(got[18:]); got[10] != 8 || low < 5 || high > 8 || low == high {
			t.Errorf("%s: got %v", kind, got)
		}
	}
}

func TestPngBatchesSurviveEncoding(t *testing.T) {
	h := opstest.New(t, Register)
	for channels := 1; channels <= 4; channels++ {
		shape := dense.Shape{9, 7, channels}
		pictures := noise(63*channels).Bitcast(dense.Uint16, append(dense.Shape{2}, shape...))
		for i, file := range dense.Data[string](h.Run("EncodePng", nil, pictures)[0]) {
			want := pictures.Section(i*shape.Len(), shape)
			opstest.Equal(t, h.Run("DecodePng", ops.Attrs{"dtype": dense.Uint16}, dense.Scalar(file))[0], &want)
		}
	}
}

func TestBadOperands(t *testing.T) {
	h, x, one := opstest.New(t, Register), noise(1, 2, 2, 3), dense.Vector[int32](0)
	both := ops.Attrs{"align_corners": true, "half_pixel_centers": true}
	undefined := dense.Of([]float32{0, 0, 1, float32(math.NaN())}, 1, 4)
	h.Fails(status.InvalidArgument, "ResizeBilinear", both, x, size(2, 2))
	h.Fails(status.InvalidArgument, "ResizeArea", nil, noise(1, 0, 2, 3), size(2, 2))
	h.Fails(status.ResourceExhausted, "ResizeBicubic", nil, x, size(1<<30, 1<<20))
	h.Fails(status.InvalidArgument, "ScaleAndTranslate", nil, x, size(2, 2), dense.Vector[float32](0, 1), noise(2))
	h.Fails(status.InvalidArgument, "CropAndResize", nil, x, undefined, one, size(2, 2))
	h.Fails(status.InvalidArgument, "CropAndResize", nil, x, noise(2, 4), one, size(2, 2))
	h.Fails(status.InvalidArgument, "AdjustHue", nil, noise(2, 2, 4), noise())
	h.Fails(status.InvalidArgument, "DecodeJpeg", ops.Attrs{"ratio": 3}, dense.Scalar(""))
	h.Fails(status.InvalidArgument, "DecodeImage", nil, dense.Scalar("RIFF....WEBP"))
}

func BenchmarkOps(b *testing.B) {
	photo, target := noise(1, 480, 640, 3), size(224, 224)
	corners := noise(2000, 4)
	for i, x := range floats(corners) {
		if i%4 >= 2 {
			floats(corners)[i] = floats(corners)[i-2] + x/5
		}
	}
	run := func(name, op string, attrs ops.Attrs, in ...*dense.Tensor) {
		b.Run(name, func(b *testing.B) { opstest.New(b, Register).Bench(b, op, attrs, in) })
	}
	run("bilinear photo", "ResizeBilinear", halfPixel, photo, target)
	run("bilinear features", "ResizeBilinear", halfPixel, noise(1, 64, 64, 64), size(128, 128))
	run("nearest features", "ResizeNearestNeighbor", halfPixel, noise(1, 64, 64, 64), size(128, 128))
	run("bicubic photo", "ResizeBicubic", halfPixel, photo, target)
	run("area photo", "ResizeArea", nil, photo, target)
	run("crops", "CropAndResize", nil, photo, noise(100, 4), dense.Of(make([]int32, 100), 100), size(24, 24))
	run("suppression", "NonMaxSuppressionV2", nil, corners, noise(2000), dense.Scalar[int32](300),
		dense.Scalar[float32](0.5))
}
