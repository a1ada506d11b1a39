//go:build !(amd64 || arm64) || purego

package fft

func tunedStage[F Float](_, _ signal[F], _ *stage[F], _ int) bool { return false }

func tunedMix[F Float](_, _, _, _ []F, _ twiddle[F]) bool { return false }
