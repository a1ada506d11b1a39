package main

import "math"

// fit returns the coefficients, constant term first, of the polynomial that meets f at the Chebyshev points of
// [low, high]. Its error is within a small factor of the least that its degree allows.
func fit(f func(float64) float64, low, high float64, degree int) []float64 {
	n := degree + 1
	nodes, differences := make([]float64, n), make([]float64, n)
	for i := range nodes {
		nodes[i] = (low+high)/2 + (high-low)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(n))
		differences[i] = f(nodes[i])
	}
	for order := 1; order < n; order++ {
		for i := degree; i >= order; i-- {
			differences[i] = (differences[i] - differences[i-1]) / (nodes[i] - nodes[i-order])
		}
	}
	// Multiply out Newton's form, from its innermost bracket.
	coefficients := make([]float64, n)
	for i := degree; i >= 0; i-- {
		for k := degree; k > 0; k-- {
			coefficients[k] = coefficients[k-1] - nodes[i]*coefficients[k]
		}
		coefficients[0] = differences[i] - nodes[i]*coefficients[0]
	}
	return coefficients
}

// series returns the sum of a power series. It stands in for closed forms that cancel near zero.
func series(coefficient func(k float64) float64) func(float64) float64 {
	return func(x float64) float64 {
		sum := 0.0
		for k := 50.0; k >= 0; k-- {
			sum = sum*x + coefficient(k)
		}
		return sum
	}
}

func factorial(k float64) float64 { return math.Gamma(k + 1) }

// alternating returns -1 for even k, and 1 for odd k.
func alternating(k float64) float64 { return -math.Pow(-1, k) }

// split returns float32 numbers whose sum is ever closer to x.
func split(x float64, parts int) []float64 {
	terms := make([]float64, parts)
	for i := range terms {
		terms[i] = float64(float32(x))
		x -= terms[i]
	}
	return terms
}
