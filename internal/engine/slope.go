package engine

// Slope is the derivative of a real elementwise function, made of ops. It can be a Node's Rule.
type Slope func(s *Scope, x *Handle) *Handle

// Elementwise returns f(x), which tapes differentiate by slope. They then keep only x, and not all that f's ops make.
func (s *Scope) Elementwise(x *Handle, f func(s *Scope, x *Handle) *Handle, slope Slope) *Handle {
	if !s.Recording() {
		return f(s, x)
	}
	both := []*Handle{f(s.WithoutRecorders(), x), x}
	o, err := InferOperation("IdentityN", nil, both)
	if err != nil {
		return Poisoned(err)
	}
	return s.ApplyWithRule(o, both, slope)[0]
}
