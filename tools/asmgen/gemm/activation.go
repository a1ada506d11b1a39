package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The order of swishConstants in package conv. Six coefficients of 2ᶠ follow, the constant term first.
const (
	minusLog2E = iota
	one
	leastPower
	mostPower
	biasedShifter
	coefficients
)

const (
	roundDown    = 9 // With the inexact exception suppressed.
	mantissaBits = 23
)

// swish turns each of the first registers x into x/(1+2ᵗ), at t = -x·log₂e. It overwrites all the others.
func (e *emitter) swish(values []reg.Register, table reg.Register) {
	operand := e.vector(e.registers - 1)
	group := (e.registers - 1 - len(values)) / 3
	for from := 0; from < len(values); from += group {
		part := values[from:min(from+group, len(values))]
		each := func(emit func(x, t, f, p reg.Register)) {
			for i, x := range part {
				spare := len(values) + 3*i
				emit(x, e.vector(spare), e.vector(spare+1), e.vector(spare+2))
			}
		}
		with := func(constant int, emit func(x, t, f, p reg.Register)) {
			e.VBROADCASTSS(at(table, 4*constant), operand)
			each(emit)
		}
		with(minusLog2E, func(x, t, _, _ reg.Register) { e.VMULPS(operand, x, t) })
		if e.hasOpmasks() {
			each(func(_, t, f, _ reg.Register) { e.VREDUCEPS(U8(roundDown), t, f) })
		} else {
			with(leastPower, func(_, t, _, _ reg.Register) { e.VMAXPS(t, operand, t) })
			with(mostPower, func(_, t, f, _ reg.Register) { e.VMINPS(t, operand, f) })
			with(biasedShifter, func(_, t, f, _ reg.Register) {
				e.VROUNDPS(U8(roundDown), f, t)
				e.VSUBPS(t, f, f)
				e.VADDPS(operand, t, t)
				e.VPSLLD(U8(mantissaBits), t, t)
			})
		}
		with(coefficients+5, func(_, _, _, p reg.Register) { e.VMOVAPS(operand, p) })
		for k := 4; k >= 0; k-- {
			with(coefficients+k, func(_, _, f, p reg.Register) { e.VFMADD213PS(operand, f, p) })
		}
		with(one, func(x, t, _, p reg.Register) {
			if e.hasOpmasks() {
				e.VSCALEFPS(t, p, p)
				e.VADDPS(operand, p, p)
			} else {
				e.VFMADD213PS(operand, t, p)
			}
			e.VDIVPS(p, x, x)
		})
	}
}

// hardSwish multiplies each of the first registers x by min(max(x+3, 0), 6)/6. The table holds 3, 0, 6 and 1/6.
func (e *emitter) hardSwish(values []reg.Register, table reg.Register) {
	constant := func(i int) reg.Register { return e.vector(len(values) + i) }
	for i := range 4 {
		e.VBROADCASTSS(at(table, 4*i), constant(i))
	}
	gate := constant(4)
	for _, x := range values {
		e.VADDPS(constant(0), x, gate)
		e.VMAXPS(gate, constant(1), gate)
		e.VMINPS(gate, constant(2), gate)
		e.VMULPS(constant(3), gate, gate)
		e.VMULPS(gate, x, x)
	}
}
