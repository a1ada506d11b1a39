package jpeg

// reserved is a symbol that takes the word of all ones, which a code must not have.
const reserved = 256

// fitCode returns a good code for symbols with the given counts, by the procedure of the standard's annex K.2.
func fitCode(counts *[256]int) *code {
	lengths := huffmanLengths(counts)
	var perLength [reserved + 2]int
	for _, length := range lengths {
		perLength[length]++
	}
	var symbols []byte
	for length := 1; length < len(perLength); length++ {
		for symbol := 0; symbol < reserved && perLength[length] > 0; symbol++ {
			if lengths[symbol] == length {
				symbols = append(symbols, byte(symbol))
			}
		}
	}
	// Two words that are too long give way to their common prefix, and to a shorter word that is split.
	longest := len(perLength) - 1
	for longest > 16 || perLength[longest] == 0 {
		if perLength[longest] == 0 {
			longest--
			continue
		}
		shorter := longest - 2
		for perLength[shorter] == 0 {
			shorter--
		}
		perLength[longest] -= 2
		perLength[longest-1]++
		perLength[shorter+1] += 2
		perLength[shorter]--
	}
	perLength[longest]--
	c := &code{symbols: string(symbols)}
	for i := range c.counts {
		c.counts[i] = byte(perLength[i+1])
	}
	return c
}

// huffmanLengths merges the two rarest trees until one is left. Of equally rare ones it takes the last.
func huffmanLengths(counts *[256]int) (lengths [reserved + 1]int) {
	var weights, trees [reserved + 1]int
	copy(weights[:], counts[:])
	weights[reserved] = 1
	for symbol := range trees {
		trees[symbol] = symbol
	}
	rarest := func(except int) int {
		found := -1
		for tree, weight := range weights {
			if weight > 0 && tree != except && (found < 0 || weight <= weights[found]) {
				found = tree
			}
		}
		return found
	}
	for {
		first := rarest(-1)
		second := rarest(first)
		if second < 0 {
			return lengths
		}
		weights[first], weights[second] = weights[first]+weights[second], 0
		for symbol, tree := range trees {
			if tree == first || tree == second {
				trees[symbol] = first
				lengths[symbol]++
			}
		}
	}
}
