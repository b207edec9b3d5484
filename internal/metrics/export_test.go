package metrics

// The tokenizers, for the tests that hold them to Python's.
var (
	BLEUTokens  = bleuTokens
	ROUGETokens = rougeTokens
)
