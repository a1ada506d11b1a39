package savedmodel

import "context"

// Served is how a server reaches what the root package doesn't export. A model that is loaded under WithServed fills
// it in, and like a session of TensorFlow takes inputs of any shape that its ops can compute with.
type Served struct {
	Model *Model
	// Writes reports whether a signature that has been loaded changes the model's state.
	Writes func(key string) bool
}

type servedKey struct{}

// WithServed returns a context for one load.
func WithServed(ctx context.Context, s *Served) context.Context {
	return context.WithValue(ctx, servedKey{}, s)
}

// ServedOf returns what WithServed was given, or nil.
func ServedOf(ctx context.Context) *Served {
	s, _ := ctx.Value(servedKey{}).(*Served)
	return s
}
