package matrix

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func noise[T Scalar](rows, cols int) Dense[T] {
	random, m := rand.New(rand.NewPCG(uint64(rows), uint64(cols))), New[T](rows, cols)
	for i := range m.Data {
		m.Data[i] = From[T](complex(random.NormFloat64(), random.NormFloat64()))
	}
	return m
}

// awkward returns matrices that are random, of low rank, zero, a cycle, defective, and of extreme sizes.
func awkward[T Scalar](rows, cols int) []Dense[T] {
	cycle, jordan, huge, tiny := New[T](rows, cols), Identity[T](rows, cols), noise[T](rows, cols), noise[T](rows, cols)
	for i := range min(rows, cols) {
		if cycle.Row(i)[(i+1)%cols] = 1; i+1 < cols {
			jordan.Row(i)[i+1] = 1
		}
	}
	scale(huge.Data, 1e200)
	scale(tiny.Data, 1e-200)
	low := noise[T](rows, 2).Times(noise[T](2, cols))
	return []Dense[T]{noise[T](rows, cols), low, New[T](rows, cols), cycle, jordan, huge, tiny}
}

func near[T Scalar](t *testing.T, what string, got, want Dense[T]) {
	t.Helper()
	if got.Rows != want.Rows || got.Cols != want.Cols {
		t.Fatalf("%s is %d×%d, want %d×%d", what, got.Rows, got.Cols, want.Rows, want.Cols)
	}
	peak := 0.0
	for _, x := range want.Data {
		peak = max(peak, Abs(x))
	}
	for i, x := range want.Data {
		if !(Abs(got.Data[i]-x) <= 1e-11*peak) {
			t.Fatalf("%s, %d×%d: element %d is %v, want %v", what, got.Rows, got.Cols, i, got.Data[i], x)
		}
	}
}

func orthonormal[T Scalar](t *testing.T, what string, q Dense[T]) {
	t.Helper()
	near(t, what, q.Adjoint().Times(q), Identity[T](q.Cols, q.Cols))
}

func diagonal[T, V Scalar](values []V, rows, cols int) Dense[T] {
	m := New[T](rows, cols)
	for i, value := range values {
		m.Row(i)[i] = From[T](Complex(value))
	}
	return m
}

func checkFactors[T Scalar](t *testing.T) {
	for _, size := range [][2]int{{0, 0}, {3, 0}, {1, 1}, {2, 5}, {9, 4}, {24, 24}} {
		for _, a := range awkward[T](size[0], size[1]) {
			for _, full := range []bool{false, true} {
				q, r := QR(a, full)
				near(t, "Q·R", q.Times(r), a)
				orthonormal(t, "Q", q)
				values, u, v := SVD(a, full)
				near(t, "U·S·Vᴴ", u.Times(diagonal[T](values, u.Cols, v.Cols)).Times(v.Adjoint()), a)
				orthonormal(t, "U", u)
				orthonormal(t, "V", v)
			}
			if a.Rows != a.Cols {
				continue
			}
			axpy(a.Data, 1, a.Adjoint().Data)
			values, v, ok := HermitianEigen(a)
			if !ok || !slices.IsSorted(values) {
				t.Fatalf("eigenvalues %v, converged: %v", values, ok)
			}
			near(t, "V·E·Vᴴ", v.Times(diagonal[T](values, a.Rows, a.Rows)).Times(v.Adjoint()), a)
			orthonormal(t, "the eigenvectors", v)
		}
	}
}

func checkSolvers[T Scalar](t *testing.T) {
	a, x := noise[T](7, 7), noise[T](7, 3)
	near(t, "LU", NewLU(a).Solve(a.Times(x)), x)
	tall := noise[T](12, 7)
	ridge, _ := Ridge(tall, tall.Times(x), 0)
	near(t, "Ridge", ridge, x)
	wide := tall.Adjoint()
	shortest, _ := Ridge(wide, x, 0)
	near(t, "LeastSquares", LeastSquares(wide, x, epsilon), shortest)
	bands, banded := noise[T](3, 7), New[T](7, 7)
	for i := range 7 {
		for j := max(i-1, 0); j < min(i+2, 7); j++ {
			banded.Row(i)[j] = bands.Row(i - j + 1)[i]
		}
	}
	for _, pivoting := range []bool{false, true} {
		got, _ := SolveTridiagonal(bands.Row(0), bands.Row(1), bands.Row(2), banded.Times(x), pivoting)
		near(t, "SolveTridiagonal", got, x)
	}
}

func TestFactorsMultiplyBack(t *testing.T) {
	t.Run("real", checkFactors[float64])
	t.Run("complex", checkFactors[complex128])
}

func TestSolversFindTheSolution(t *testing.T) {
	t.Run("real", checkSolvers[float64])
	t.Run("complex", checkSolvers[complex128])
}

func TestGeneralEigenvectorsAndRoots(t *testing.T) {
	for _, n := range []int{0, 1, 2, 4, 24} {
		for _, a := range awkward[complex128](n, n) {
			values, v, ok := Eigen(a)
			if !ok {
				t.Fatalf("no convergence at size %d", n)
			}
			near(t, "A·V", a.Times(v), v.Times(diagonal[complex128](values, n, n)))
		}
		a := noise[complex128](n, n)
		root, _ := SquareRoot(a)
		near(t, "the root's square", root.Times(root), a)
	}
}

func TestNaNEndsEveryIteration(t *testing.T) {
	a := noise[complex128](5, 5)
	a.Row(3)[1] = complex(math.NaN(), 0)
	_, _, hermitian := HermitianEigen(a)
	_, _, general := Eigen(a)
	if values, _, _ := SVD(a, false); hermitian || general || !math.IsNaN(values[0]) {
		t.Errorf("converged: %v and %v; singular values %v", hermitian, general, values)
	}
}

func BenchmarkFactorise256(b *testing.B) {
	a := noise[float64](256, 256)
	for name, factorise := range map[string]func(){
		"LU": func() { NewLU(a) }, "QR": func() { QR(a, false) }, "SVD": func() { SVD(a, false) },
		"HermitianEigen": func() { HermitianEigen(a) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				factorise()
			}
		})
	}
}

func TestStoppedWorkEndsEarly(t *testing.T) {
	const n = 24
	a := noise[complex128](n, n)
	a = a.Times(a.Adjoint())
	for name, work := range map[string]func(a Dense[complex128]){
		"LU":             func(a Dense[complex128]) { NewLU(a).Solve(a) },
		"Ridge":          func(a Dense[complex128]) { Ridge(a, a, 1) },
		"LeastSquares":   func(a Dense[complex128]) { LeastSquares(a, a, 0) },
		"HermitianEigen": func(a Dense[complex128]) { HermitianEigen(a) },
		"Eigen":          func(a Dense[complex128]) { Eigen(a) },
		"SquareRoot":     func(a Dense[complex128]) { SquareRoot(a) },
	} {
		for _, after := range []int{0, n / 2, 2 * n} {
			asked := 0
			a.Stopped = func() bool { asked++; return asked > after }
			if work(a); asked <= after || asked > after+12 {
				t.Errorf("%s, stopped after %d steps, asked %d times", name, after, asked)
			}
		}
	}
}
