package main

// Least squares gives the points the slope 3 and the intercept 2.
func Example() {
	main()
	// Output: slope and intercept: [3.00 2.00], errors: <nil> <nil>
}
