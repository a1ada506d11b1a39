package jpeg

import (
	"bytes"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/simd/simdtest"
	"github.com/tenon-ml/tenon/status"
)

// The comparison with TensorFlow's pixels and files is among the tests of the image ops.

// photo returns waves with grain, which compress about as a photograph does.
func photo(height, width int) *dense.Tensor {
	random, pixels := rand.New(rand.NewPCG(1, 2)), make([]byte, height*width*3)
	for i := range pixels {
		y, x, channel := float64(i/3/width), float64(i/3%width), float64(i%3)
		pixels[i] = byte(128 + 60*math.Sin(x/17+channel) + 40*math.Sin(x*y/3000) + 24*random.Float64())
	}
	return dense.Of(pixels, height, width, 3)
}

func encoded(t testing.TB, picture *dense.Tensor, o Settings) []byte {
	t.Helper()
	data, err := Encode(picture, o)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decoded(t testing.TB, data []byte, o Options) *dense.Tensor {
	t.Helper()
	picture, err := Decode(data, o)
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

func TestCodingDoesNotChangePixels(t *testing.T) {
	// The flat picture has more empty blocks than one symbol can count.
	for _, picture := range []*dense.Tensor{photo(203, 311), dense.Of(make([]byte, 1500*1500), 1500, 1500, 1)} {
		want := decoded(t, encoded(t, picture, Settings{Quality: 97}), Options{})
		for _, o := range []Settings{{Quality: 97, Optimise: true}, {Quality: 97, Progressive: true}} {
			data := encoded(t, picture, o)
			if !dense.Identical(decoded(t, data, Options{}), want) {
				t.Errorf("%v with %+v: the pixels differ", picture, o)
			}
			if _, err := jpeg.Decode(bytes.NewReader(data)); err != nil {
				t.Errorf("%v with %+v: image/jpeg says %v", picture, o, err)
			}
		}
	}
}

func TestRecoveryKeepsWhatThereIs(t *testing.T) {
	const width = 64
	data := encoded(t, photo(128, width), Settings{Quality: 90})
	whole, cut := decoded(t, data, Options{}).Bytes(), data[:len(data)*2/3]
	got := decoded(t, cut, Options{Recover: true}).Bytes()
	if top := 48 * width * 3; !bytes.Equal(got[:top], whole[:top]) {
		t.Error("the rows before the cut differ")
	}
	if bottom := got[112*width*3:]; bytes.Count(bottom, []byte{128}) != len(bottom) {
		t.Error("the rows after the cut are not grey")
	}
	if _, err := Decode(cut, Options{}); status.CodeOf(err) != status.InvalidArgument {
		t.Errorf("without recovery: got %v", err)
	}
}

func TestClaimedSizeIsChecked(t *testing.T) {
	data := encoded(t, photo(8, 8), Settings{Quality: 90})
	size := data[bytes.Index(data, []byte{0xff, markerBaseline})+5:]
	for _, claim := range []string{"\x20\x00\x20\x00", "\xff\x00\xff\x00", "\x00\x00\x00\x08"} {
		copy(size, claim)
		for _, o := range []Options{{}, {Recover: true}, {Shrink: 3}} {
			if _, err := Decode(data, o); status.CodeOf(err) != status.InvalidArgument {
				t.Errorf("%x with %+v: got %v", claim, o, err)
			}
		}
	}
}

func TestKernelsMatchTheirTwins(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	noise := func(guarded func(testing.TB, int) []byte, n int) []byte {
		data := guarded(t, n)
		_, _ = random.Read(data)
		return data
	}
	for n := 1; n < 70; n++ {
		for _, guarded := range []func(testing.TB, int) []byte{simdtest.Guarded[byte], simdtest.GuardedFront[byte]} {
			a, b, c := noise(guarded, n), noise(guarded, n), noise(guarded, n)
			got, want := guarded(t, 3*n), make([]byte, 3*n)
			toRGB(got, a, b, c)
			if toRGBPortable(want, a, b, c); !bytes.Equal(got, want) {
				t.Fatalf("toRGB of %d: got %v, want %v", n, got, want)
			}
			double(got[n:], a, b, 8, 7)
			if doubleSpan(want[n:], a, b, 8, 7, 0, n); !bytes.Equal(got, want) {
				t.Fatalf("double of %d: got %v, want %v", n, got, want)
			}
		}
		c, b := component{side: 8, stride: 9, vectors: hasVectors()}, new(block)
		for i := range b {
			b[i], c.steps[i] = int16(random.Uint64())>>(n%16), int16(random.Uint64()%9)
		}
		got, want := simdtest.Guarded[byte](t, 71), make([]byte, 71)
		for _, c.fast = range []bool{true, false} {
			c.invert(got, b)
			if c.invertPortable(want, b); !bytes.Equal(got, want) {
				t.Fatalf("the inverse (fast: %v) of %v: got %v, want %v", c.fast, b, got, want)
			}
		}
	}
}

func TestEveryChromaConvertsAlike(t *testing.T) {
	luma, red := bytes.Repeat([]byte{128}, 256), make([]byte, 256)
	for i := range red {
		red[i] = byte(i)
	}
	got, want := make([]byte, 3*256), make([]byte, 3*256)
	for cb := range 256 {
		blue := bytes.Repeat([]byte{byte(cb)}, 256)
		toRGB(got, luma, blue, red)
		if toRGBPortable(want, luma, blue, red); !bytes.Equal(got, want) {
			t.Fatalf("Cb %d: got %v, want %v", cb, got, want)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	picture := photo(768, 1024)
	plain := encoded(b, picture, Settings{Quality: 85})
	progressive := encoded(b, picture, Settings{Quality: 85, Progressive: true})
	run := func(name string, data []byte, o Options) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(picture.Len()))
			for b.Loop() {
				decoded(b, data, o)
			}
		})
	}
	run("sequential", plain, Options{})
	run("accurate", plain, Options{Accurate: true})
	run("half", plain, Options{Shrink: 1})
	run("progressive", progressive, Options{})
}
