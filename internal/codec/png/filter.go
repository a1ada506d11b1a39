package png

import "fmt"

// The filters, each of which stores a byte's difference from a prediction.
const (
	filterNone = iota
	filterLeft
	filterAbove
	filterMean
	filterPaeth
)

// unfilter restores a row in place. step is the distance to the same byte of the pixel on the left.
func unfilter(filter byte, row, above []byte, step int) error {
	above = above[:len(row)]
	switch filter {
	case filterNone:
	case filterLeft:
		for i := step; i < len(row); i++ {
			row[i] += row[i-step]
		}
	case filterAbove:
		for i := range row {
			row[i] += above[i]
		}
	case filterMean:
		for i := range step {
			row[i] += above[i] / 2
		}
		for i := step; i < len(row); i++ {
			row[i] += byte((int(row[i-step]) + int(above[i])) >> 1)
		}
	case filterPaeth:
		for i := range step {
			row[i] += above[i]
		}
		for i := step; i < len(row); i++ {
			row[i] += paeth(int(row[i-step]), int(above[i]), int(above[i-step]))
		}
	default:
		return fmt.Errorf("a row has the unknown filter %d", filter)
	}
	return nil
}

// paeth returns the neighbour that is nearest to left+above-corner. It is written to compile without branches.
func paeth(left, above, corner int) byte {
	low, high, pivot := min(left, above), max(left, above), 3*corner-left-above
	if high <= pivot {
		corner = low
	}
	if pivot <= low {
		corner = high
	}
	return byte(corner)
}
