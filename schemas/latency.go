package schemas

import (
	"maps"
	"math"
	"slices"
)

// latencyStep is the ratio of the bounds of a bucket of Latencies, and so the error of a percentile.
const latencyStep = 1.01

// Latencies counts requests by their latency. Bucket n has those of up to latencyStep to the n milliseconds.
type Latencies map[int]int

// LatencyOf returns the Latencies of one request.
func LatencyOf(seconds float64) Latencies {
	milliseconds := max(1000*seconds, 0.01)
	return Latencies{int(math.Ceil(math.Log(milliseconds) / math.Log(latencyStep))): 1}
}

// Plus returns the requests of both.
func (l Latencies) Plus(other Latencies) Latencies {
	if len(l) == 0 {
		return other
	}
	sum := maps.Clone(l)
	for bucket, count := range other {
		sum[bucket] += count
	}
	return sum
}

// Percentile returns the milliseconds within which a share of the requests ended. It is 0 without any request.
func (l Latencies) Percentile(share float64) float64 {
	total := 0
	for _, count := range l {
		total += count
	}
	ended := 0
	for _, bucket := range slices.Sorted(maps.Keys(l)) {
		ended += l[bucket]
		if float64(ended) >= share*float64(total) {
			return math.Pow(latencyStep, float64(bucket))
		}
	}
	return 0
}
