package results

// meanMetrics averages a retriever's metrics over the seeds.
func (s scored) meanMetrics() map[string]float64 {
	means := map[string]float64{}
	for _, summary := range s.summaries {
		for name, score := range summary.Metrics {
			means[name] += score / float64(len(s.summaries))
		}
	}
	return means
}
