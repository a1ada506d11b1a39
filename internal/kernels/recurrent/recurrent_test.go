package recurrent

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

var source = rand.New(rand.NewPCG(1, 2))

func random(shape ...int) *dense.Tensor {
	values := make([]float64, dense.Shape(shape).Len())
	for i := range values {
		values[i] = source.Float64() - 0.5
	}
	return dense.Of(values, shape...)
}

// narrowed returns the tensors with float32 in place of float64.
func narrowed(tensors ...*dense.Tensor) []*dense.Tensor {
	tensors = slices.Clone(tensors)
	for i, t := range tensors {
		if t.DType() == dense.Float64 {
			values := make([]float32, t.Len())
			for j := range values {
				values[j] = float32(t.Float(j))
			}
			tensors[i] = dense.Of(values, t.Shape()...)
		}
	}
	return tensors
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func dot(m *dense.Tensor, i int, x []float64) (sum float64) {
	for k, w := range row(dense.Data[float64](m), i, m.Shape()[1]) {
		sum += w * x[k]
	}
	return sum
}

// plainStep is a cell as cuDNN's manual gives it. It updates c, and returns the new h.
func plainStep(mode string, matrices, biases []*dense.Tensor, x, h, c []float64) []float64 {
	gates, next := len(biases)/2, make([]float64, len(c))
	for u := range next {
		var in, state [4]float64
		for g := range gates {
			in[g] = dot(matrices[g], u, x) + biases[g].Float(u)
			if state[g] = dot(matrices[gates+g], u, h) + biases[gates+g].Float(u); matrices[g].Len() == 0 {
				in[g] += x[u]
			}
		}
		switch mode {
		case "lstm":
			c[u] = sigmoid(in[1]+state[1])*c[u] + sigmoid(in[0]+state[0])*math.Tanh(in[2]+state[2])
			next[u] = sigmoid(in[3]+state[3]) * math.Tanh(c[u])
		case "gru":
			update := sigmoid(in[1] + state[1])
			next[u] = (1-update)*math.Tanh(in[2]+sigmoid(in[0]+state[0])*state[2]) + update*h[u]
		case "rnn_tanh":
			next[u] = math.Tanh(in[0] + state[0])
		default:
			next[u] = max(in[0]+state[0], 0)
		}
	}
	if len(matrices) == len(biases) {
		return next
	}
	projected := make([]float64, len(h))
	for i := range projected {
		projected[i] = dot(matrices[2*gates], i, next)
	}
	return projected
}

func TestCudnnMatchesItsEquations(t *testing.T) {
	const steps, batch, units = 5, 3, 19
	lengths := []int32{5, 0, 2}
	for _, c := range []struct {
		mode, inputMode                         string
		gates, layers, directions, inputs, proj int
		timeMajor                               bool
	}{
		{"lstm", "linear_input", 4, 1, 1, 7, 0, false},
		{"lstm", "linear_input", 4, 3, 2, 7, 6, true},
		{"gru", "auto_select", 3, 2, 2, 7, 0, false},
		{"gru", "skip_input", 3, 2, 1, units, 0, true},
		{"rnn_tanh", "auto_select", 1, 1, 2, units, 0, true},
		{"rnn_relu", "linear_input", 1, 2, 1, units, 0, false},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			h, outputs, cells := opstest.New(t, Register), units, c.layers*c.directions
			if c.proj > 0 {
				outputs = c.proj
			}
			p := problem{steps: steps, batch: batch, timeMajor: c.timeMajor}
			arranged := func(outer, width int) *dense.Tensor {
				if c.timeMajor {
					return random(outer, batch, width)
				}
				return random(batch, outer, width)
			}
			in := []*dense.Tensor{arranged(steps, c.inputs), arranged(cells, outputs), arranged(cells, units)}
			hidden, state := slices.Clone(dense.Data[float64](in[1])), slices.Clone(dense.Data[float64](in[2]))
			var matrices, biases []*dense.Tensor
			var y *dense.Tensor
			for cell, x := 0, in[0]; cell < cells; cell++ {
				backward := cell%c.directions == 1
				if !backward {
					if cell > 0 {
						x = y
					}
					y = arranged(steps, c.directions*outputs)
					y.Zero()
				}
				width, m, b := x.Shape()[2], len(matrices), len(biases)
				for g := range 2 * c.gates {
					depth := []int{width, outputs}[g/c.gates]
					if g < c.gates && x == in[0] && c.inputMode != "linear_input" && width == units {
						depth = 0
					}
					matrices, biases = append(matrices, random(units, depth)), append(biases, random(units))
				}
				if c.proj > 0 {
					matrices = append(matrices, random(c.proj, units))
				}
				for item, length := range lengths {
					for step := range int(length) {
						if backward {
							step = int(length) - 1 - step
						}
						at, last := p.at(step, item), row(hidden, cell*batch+item, outputs)
						copy(last, plainStep(c.mode, matrices[m:], biases[b:], row(dense.Data[float64](x), at, width),
							last, row(state, cell*batch+item, units)))
						copy(row(dense.Data[float64](y), at*c.directions+cell%c.directions, outputs), last)
					}
				}
			}

			attrs := ops.Attrs{
				"T": dense.Float64, "S": dense.Int64, "rnn_mode": c.mode, "input_mode": c.inputMode, "num_proj": c.proj,
				"direction": []string{"unidirectional", "bidirectional"}[c.directions-1], "time_major": c.timeMajor,
				"num_params_weights": len(matrices), "num_params_biases": len(biases),
			}
			sizes := []*dense.Tensor{
				dense.Scalar(int32(c.layers)), dense.Scalar[int32](units), dense.Scalar(int32(c.inputs)),
			}
			parts := slices.Concat(matrices, biases)
			params := h.Run("CudnnRNNCanonicalToParamsV2", attrs, slices.Concat(sizes, parts)...)[0]
			opstest.Equal(t, h.Run("CudnnRNNParamsSize", attrs, sizes...)[0], dense.Vector(int64(params.Len())))
			for i, part := range h.Run("CudnnRNNParamsToCanonicalV2", attrs, append(sizes, params)...) {
				opstest.Equal(t, part, parts[i])
			}

			in = append(in, params, dense.Vector(lengths...))
			want := []*dense.Tensor{y, dense.Of(hidden, in[1].Shape()...)}
			if c.mode == "lstm" {
				want = append(want, dense.Of(state, in[2].Shape()...))
			}
			wide := h.Run("CudnnRNNV3", attrs, in...)
			attrs["T"] = dense.Float32
			narrow := h.Run("CudnnRNNV3", attrs, narrowed(in...)...)
			for i := range want {
				opstest.Close(t, wide[i], want[i], 1e-12)
				opstest.Close(t, narrow[i], narrowed(want[i])[0], 1e-4)
			}
		})
	}
}

func TestCudnnParametersWithoutProjections(t *testing.T) {
	h, attrs := opstest.New(t, Register), ops.Attrs{"T": dense.Float64, "rnn_mode": "rnn_tanh", "num_params": 2}
	sizes := []*dense.Tensor{dense.Scalar[int32](1), dense.Scalar[int32](1), dense.Scalar[int32](2)}
	parts := []*dense.Tensor{
		dense.Of([]float64{1, 2}, 1, 2), dense.Of([]float64{3}, 1, 1), dense.Vector(4.0), dense.Vector(5.0),
	}
	params := h.Run("CudnnRNNCanonicalToParams", attrs, slices.Concat(sizes, parts)...)[0]
	opstest.Equal(t, params, dense.Vector(1.0, 2, 3, 4, 5))
	for i, part := range h.Run("CudnnRNNParamsToCanonical", attrs, append(sizes, params)...) {
		opstest.Equal(t, part, parts[i])
	}
}

func TestCudnnRefusesBadOperands(t *testing.T) {
	h, x, state := opstest.New(t, Register), random(2, 1, 3), random(2, 1, 3)
	h.Fails(status.InvalidArgument, "CudnnRNN", nil, x, state, state, random(191))
	h.Fails(status.InvalidArgument, "CudnnRNN", nil, x, state, random(2, 1, 4), random(192))
	h.Fails(status.InvalidArgument, "CudnnRNNV2", nil, random(2, 2, 3), state, state, random(192))
	h.Fails(status.InvalidArgument, "CudnnRNNV3", nil, x, state, state, random(192), dense.Vector[int32](3))
	h.Fails(status.Unimplemented, "CudnnRNN", ops.Attrs{"dropout": 0.5}, x, state, state, random(192))
	huge := dense.Scalar[int32](math.MaxInt32)
	h.Fails(status.InvalidArgument, "CudnnRNNParamsSize", ops.Attrs{"T": dense.Float32, "S": dense.Int64},
		huge, huge, huge)
}

// column returns an element of [x, h]·w + b.
func column(w, b *dense.Tensor, j int, x, h []float64) float64 {
	sum := b.Float(j)
	for k, value := range slices.Concat(x, h) {
		sum += value * w.Float(k*b.Len()+j)
	}
	return sum
}

func TestLSTMBlocksMatchTheirEquations(t *testing.T) {
	const inputs, units, clip = 3, 18, 0.3
	h := opstest.New(t, Register)
	for op, gate := range map[string]struct {
		forget, candidate int
		bias              float64
	}{"BlockLSTM": {2, 1, 1}, "BlockLSTMV2": {1, 2, 0}} {
		x, w, b := random(3, 1, inputs), random(inputs+units, 4*units), random(4*units)
		in := []*dense.Tensor{
			dense.Scalar[int64](2), x, random(1, units), random(1, units), w,
			random(units), random(units), random(units), b,
		}
		cell, hidden := slices.Clone(dense.Data[float64](in[2])), dense.Data[float64](in[3])
		want := make([]float64, 3*units)
		for step := range 2 {
			for u := range units {
				sum := func(g int) float64 {
					return column(w, b, g*units+u, row(dense.Data[float64](x), step, inputs), hidden)
				}
				cell[u] = sigmoid(sum(gate.forget)+gate.bias+cell[u]*in[6].Float(u))*cell[u] +
					sigmoid(sum(0)+cell[u]*in[5].Float(u))*math.Tanh(sum(gate.candidate))
				cell[u] = min(max(cell[u], -clip), clip)
				want[step*units+u] = sigmoid(sum(3)+cell[u]*in[7].Float(u)) * math.Tanh(cell[u])
			}
			hidden = row(want, step, units)
		}
		attrs := ops.Attrs{"use_peephole": true, "cell_clip": clip}
		opstest.Close(t, h.Run(op, attrs, narrowed(in...)...)[outHidden],
			narrowed(dense.Of(want, 3, 1, units))[0], 1e-5)
		in[0] = dense.Scalar[int64](4)
		h.Fails(status.InvalidArgument, op, attrs, narrowed(in...)...)
		if op == "BlockLSTM" {
			in[1] = dense.Of(dense.Data[float64](x)[:inputs], 1, inputs)
			got := h.Run("LSTMBlockCell", attrs, narrowed(in[1:]...)...)[outHidden]
			opstest.Close(t, got, narrowed(dense.Of(want[:units], 1, units))[0], 1e-5)
		}
	}
}

func TestGRUBlockCellResetsBeforeItsProduct(t *testing.T) {
	const inputs, units = 3, 18
	in := []*dense.Tensor{
		random(1, inputs), random(1, units), random(inputs+units, 2*units), random(inputs+units, units),
		random(2 * units), random(units),
	}
	x, before := dense.Data[float64](in[0]), dense.Data[float64](in[1])
	reset, want := make([]float64, units), make([]float64, units)
	for u := range units {
		reset[u] = before[u] * sigmoid(column(in[2], in[4], u, x, before))
	}
	for u := range units {
		update := sigmoid(column(in[2], in[4], units+u, x, before))
		want[u] = update*before[u] + (1-update)*math.Tanh(column(in[3], in[5], u, x, reset))
	}
	h := opstest.New(t, Register)
	opstest.Close(t, h.Run("GRUBlockCell", nil, narrowed(in...)...)[3], narrowed(dense.Of(want, 1, units))[0], 1e-5)
	in[5] = random(units + 1)
	h.Fails(status.InvalidArgument, "GRUBlockCell", nil, narrowed(in...)...)
}

func BenchmarkCudnnLSTM(b *testing.B) {
	const steps, units = 100, 128
	in := narrowed(random(steps, 1, units), random(1, 1, units), random(1, 1, units), random(8*units*(units+1)))
	opstest.New(b, Register).Bench(b, "CudnnRNN", nil, in, paramsOperand)
}
