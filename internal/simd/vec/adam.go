package vec

import "math"

// AdamRates are the scalars of [Adam].
type AdamRates struct{ Step, Mean, Square, Epsilon float32 }

// Adam moves mean towards the gradient and square towards its square, each by its rate, and then takes
// Step·mean/(√square+Epsilon) from the weights, which set the amount of work.
func Adam(weights, mean, square, gradient []float32, r AdamRates) {
	need(mean, len(weights))
	need(square, len(weights))
	need(gradient, len(weights))
	for at := 0; at < len(weights); at += chunk {
		adamKernel(weights[at:min(at+chunk, len(weights))], mean[at:], square[at:], gradient[at:], &r)
	}
}

func adamPortable(weights, mean, square, gradient []float32, r *AdamRates) {
	for i, g := range gradient[:len(weights)] {
		mean[i] += (g - mean[i]) * r.Mean
		square[i] += (g*g - square[i]) * r.Square
		weights[i] -= mean[i] * r.Step / (float32(math.Sqrt(float64(square[i]))) + r.Epsilon)
	}
}
