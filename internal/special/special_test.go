package special

import (
	"math"
	"testing"
)

// The wanted values are TensorFlow's, on both sides of each change of method.
func TestValues(t *testing.T) {
	nearCos, nearSin := Fresnel(1)
	farCos, farSin := Fresnel(-4.2)
	for name, pair := range map[string][2]float64{
		"Digamma(-2.5)":         {Digamma(-2.5), 1.1031566406452433},
		"Digamma(0.1)":          {Digamma(0.1), -10.423754940411076},
		"Digamma(30)":           {Digamma(30), 3.384438132685525},
		"Dawson(0.5)":           {Dawson(0.5), 0.4244363835020223},
		"Dawson(-7)":            {Dawson(-7), -0.0721809746582363},
		"Expint(0.5)":           {Expint(0.5), 0.45421990486317354},
		"Expint(50)":            {Expint(50), 1.058563689713169e+20},
		"Spence(0.2)":           {Spence(0.2), 1.0747946000082482},
		"Spence(0.8)":           {Spence(0.8), 0.21100377543970478},
		"Spence(9)":             {Spence(9), -3.6856760007574065},
		"Fresnel(1) cos":        {nearCos, 0.779893400376823},
		"Fresnel(1) sin":        {nearSin, 0.4382591473903547},
		"Fresnel(-4.2) cos":     {farCos, -0.5417192031634154},
		"Fresnel(-4.2) sin":     {farSin, -0.5631988883966113},
		"I0e(-3)":               {ScaledBesselI(0, -3), 0.24300035416182536},
		"I0e(40)":               {ScaledBesselI(0, 40), 0.06327827987523534},
		"I1e(-3)":               {ScaledBesselI(1, -3), -0.19682671329730084},
		"I1e(40)":               {ScaledBesselI(1, 40), 0.062482229074442064},
		"K0e(0.001)":            {ScaledBesselK(0, 0.001), 7.030716002378253},
		"K1e(0.001)":            {ScaledBesselK(1, 0.001), 1000.9967345590684},
		"K1e(40)":               {ScaledBesselK(1, 40), 0.20000996725443349},
		"J1(-1e-9)":             {BesselJ1(-1e-9), -5e-10},
		"Zeta(3, 1.5)":          {Zeta(3, 1.5), 0.41439832211716005},
		"Zeta(4, -2.25)":        {Zeta(4, -2.25), 259.74250386478576},
		"Polygamma(2, 0.7)":     {Polygamma(2, 0.7), -6.434992874190923},
		"IgammaGradA(3, 2)":     {IgammaGradA(3, 2), -0.23184867204398962},
		"IgammaGradA(0.5, 4)":   {IgammaGradA(0.5, 4), -0.016565975346630363},
		"GammaSampleGrad(3, 2)": {GammaSampleGrad(3, 2), 0.856571422097807},
		"Exp(709.5)":            {Exp(709.5), 1.3549863193146e+308},
		"Sinh(-709.5)":          {Sinh(-709.5), -6.7749315965732e+307},
	} {
		if got, want := pair[0], pair[1]; !(math.Abs(got-want) <= 1e-12*math.Abs(want)) {
			t.Errorf("%s is %.16g, want %.16g", name, got, want)
		}
	}
}

// Every call must return, which the library functions underneath don't for some of these arguments.
func TestExtremeArguments(t *testing.T) {
	var values []float64
	for _, x := range []float64{0, 5e-324, 1e-300, 0.5, 1, 2, 2.5, 1e15 + 0.5, 1e300, math.MaxFloat64, math.Inf(1)} {
		values = append(values, x, -x)
	}
	values = append(values, math.NaN())
	for _, x := range values {
		cos, _ := Fresnel(x)
		results := []float64{
			Lgamma(x), Digamma(x), Ndtri(x), Dawson(x), Expint(x), Spence(x), cos, BesselI(1, x), BesselK(1, x),
			BesselY(1, x),
		}
		for _, a := range values {
			results = append(results, Zeta(3*a, x), Polygamma(a, x), Igamma(a, x), Igammac(a, x), IgammaGradA(a, x),
				Betainc(a, x, 0.5), Betainc(a, 2, x))
		}
		for i, result := range results {
			if math.IsNaN(x) && !math.IsNaN(result) {
				t.Errorf("call %d gives %g for NaN", i, result)
			}
		}
	}
}
